"""`packgate pull` with a `serve` token, when the registry, its server or it itself goes wrong."""

import subprocess
from contextlib import suppress

import psutil

import fakes
from loopback import listening, token_for
from packgate.client import Client
from packgate.client.mirror import Mirror
from packgate.client.pull import Follower
from packgate.core.settings import Settings
from packgate.maintenance import backups
from packgate.server.local import environment
from packgate.storage.registry import Registry
from receiver import eventually
from sites import PACKGATE


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != "zombie"
    return False


def test_it_follows_a_restored_registry_that_reaches_the_same_release_number(
    api, registry, released, fresh, tmp_path
):
    token, folder = token_for(api, "serve"), tmp_path / "served"
    backups.back_up(registry, tmp_path / "backup")
    released("lost")
    with listening(api) as url, Client(url, token) as client, Mirror.opened(client, folder, 3) as mirror:
        follower = Follower(client, mirror, None, None, print, print)
        follower.catch_up()

        api.app.state.registry = restored = Registry(Settings(home=tmp_path / "restored", **fresh()))
        restored.migrate()
        backups.restore(restored, tmp_path / "backup")
        assert api.post(f"/packs/{fakes.gated(restored, 'new')}/promote").json()["number"] == 1
        follower.catch_up()
    restored.engine.dispose()
    assert (folder / "current" / "model.safetensors").read_text() == "weights of new"


def test_a_server_that_dies_is_started_again_and_none_outlives_a_killed_pull(api, released, tmp_path):
    def started():
        """For each start, the shell and its child."""
        return [[int(pid) for pid in line.split()] for line in log.read_text().splitlines()]

    released("a", "b")
    log, token = tmp_path / "log", token_for(api, "serve")
    log.touch()
    server = f"sleep 300 & echo $$ $! >> {log}; wait"
    command = [*PACKGATE, "pull", tmp_path / "served", "--watch", "--restart", server]
    with listening(api) as url:
        given = environment(tmp_path, url=url, token=token)
        with subprocess.Popen(command, env=given, stderr=subprocess.PIPE, text=True) as pull:
            try:
                shell, child = eventually(started)[0]
                eventually(lambda: len(list(tmp_path.glob("served/packs/*/model.safetensors"))) == 2)
                psutil.Process(shell).kill()
                eventually(lambda: len(started()) == 2)
                assert "ended with status -9" in pull.stderr.readline()
                assert not is_alive(child)
            finally:
                pull.kill()
    eventually(lambda: not any(map(is_alive, started()[1])))


def test_a_candidate_is_served_only_while_its_report_holds(api, gated, released, tmp_path):
    def serving():
        return log.read_text().split()[1::2]

    released("a")
    log, token, current = tmp_path / "log", token_for(api, "serve"), tmp_path / "served" / "current"
    log.touch()
    server = f"echo $$ $PACKGATE_PACK >> {log}; exec sleep 300"
    options = ["--watch", "--revision", "candidate", "--restart", server]
    with listening(api) as url:
        given = environment(tmp_path, url=url, token=token)
        with subprocess.Popen([*PACKGATE, "pull", current.parent, *options], env=given) as pull:
            try:
                gated("b")
                eventually(lambda: serving() == ["b"])
                assert (current / "model.safetensors").read_text() == "weights of b"
                released("c")  # between its gate and its release, it is the candidate
                eventually(lambda: not current.is_symlink())
                eventually(lambda: not any(is_alive(int(pid)) for pid in log.read_text().split()[::2]))
                gated("b")
                eventually(lambda: serving().count("b") == 2)
            finally:
                pull.terminate()
    assert pull.returncode == 0
