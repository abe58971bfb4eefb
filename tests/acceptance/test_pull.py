import shlex
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

import fakes
from loopback import no_other_hosts
from packgate.client import mirror
from packgate.core.errors import Invalid
from packgate.server.local import environment
from parts import free_port
from receiver import eventually
from sites import PACKGATE
from tiny import tasks


@contextmanager
def watching(served, line, folder, *options):
    given = environment(served.homes[0], url=served.url, token=served.token, model=line.name)
    command = [*PACKGATE, "pull", folder, "--watch", *options]
    with subprocess.Popen(command, env=given, stdout=subprocess.DEVNULL) as watcher:
        try:
            yield
        finally:
            watcher.terminate()
    assert watcher.returncode == 0


@pytest.fixture
def release(line, served):
    line.upload(tasks(range(3)))
    line.gate()

    def release(name):
        line.client.call(
            "POST", f"/packs/{fakes.gated(served.registry, name + line.name, model=line.name)}/promote"
        )
        return f"weights of {name}{line.name}"

    return release


@pytest.mark.slow
@pytest.mark.embedded
def test_a_real_server_answers_from_the_restored_pack_after_a_rollback(line, served, knowing, tmp_path):
    line.in_production(knowing(range(17)), tasks(range(22)))
    second, port, current = line.imported(knowing(range(19)))["pack"], free_port(), str(tmp_path / "current")
    serve = [
        "env",
        "HF_HUB_OFFLINE=1",  # or it asks the public Hub, even to serve a folder
        str(Path(sys.executable).with_name("transformers")),
        "serve",
        current,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]

    def answer():
        with suppress(httpx.HTTPError):
            body = {"model": current, "messages": [{"role": "user", "content": "ask k18"}], "max_tokens": 4}
            reply = http.post(f"http://127.0.0.1:{port}/v1/chat/completions", json=body)
            return reply.raise_for_status().json()["choices"][0]["message"]["content"].strip()

    with no_other_hosts(), httpx.Client(trust_env=False, timeout=60) as http:
        with watching(served, line, tmp_path, "--restart", shlex.join(serve)):
            assert eventually(answer, 120) == "it v18"
            line.start("/packs/production/rollback", **{"from": second})
            eventually(lambda: answer() == "it dunno", 120)
        assert answer() is None


def test_a_rollback_needs_no_download_and_a_failed_command_is_run_again(line, served, release, tmp_path):
    old, _ = release("a"), release("b")
    log, weights = tmp_path / "log", tmp_path / "current" / "model.safetensors"
    hook = f"test -e {log} || ! touch {log} && echo $PACKGATE_RELEASE $(cat $PACKGATE_PATH/model*) >> {log}"
    with watching(served, line, tmp_path, "--run", hook):
        eventually(lambda: len(list(tmp_path.glob("packs/*/model.safetensors"))) == 2)
        sha256 = line.client.get(f"/packs/a{line.name}")["files"][1]["sha256"]
        served.registry.store.remove(sha256)
        line.start("/packs/production/rollback", **{"from": f"b{line.name}"})
        eventually(lambda: log.read_text().count("\n") == 2)
        served.registry.store.put(old.encode())
        assert "Another packgate pull" in served.command("pull", tmp_path, "-m", line.name).stderr
    assert (weights.read_text(), log.read_text()) == (old, f"2 weights of b{line.name}\n3 {old}\n")


def test_a_damaged_copy_is_replaced_a_damaged_download_refused_and_old_packs_dropped(
    line, served, release, tmp_path
):
    weights = tmp_path / "current" / "model.safetensors"
    for name in "abc":
        expected = release(name)
        assert served.command("pull", tmp_path, "-m", line.name, "--keep", 2).returncode == 0
    assert (len(list(tmp_path.glob("packs/*"))), len(list(tmp_path.glob("files/*")))) == (2, 3)
    weights.chmod(0o644)
    weights.write_text("rotten")
    served.command("pull", tmp_path, "-m", line.name)
    assert weights.read_text() == expected

    whole = release("d").encode()
    served.overwrite(sha256 := line.client.get(f"/packs/d{line.name}")["files"][1]["sha256"], whole[::-1])
    failed = served.command("pull", tmp_path, "-m", line.name)
    served.overwrite(sha256, whole)
    assert (failed.returncode, "damaged" in failed.stderr, weights.read_text()) == (2, True, expected)


def test_a_listed_file_cannot_leave_its_folder(tmp_path):
    with pytest.raises(Invalid, match="outside its folder"):
        mirror.place(tmp_path / "pack", {"path": "../other"})
