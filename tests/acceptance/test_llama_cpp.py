"""Variants with the real llama.cpp and SmolLM2-135M. It is slow, so it runs only with --real."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from transformers import AutoModelForCausalLM, AutoTokenizer

import to_gguf
from loopback import no_other_hosts
from packgate.cli.demo.story import MODEL
from packgate.server.local import environment
from parts import free_port
from receiver import eventually
from sites import PACKGATE, site
from tiny import jsonl

CAPITALS = {
    "France": "Paris",
    "Italy": "Rome",
    "Japan": "Tokyo",
    "Germany": "Berlin",
    "Spain": "Madrid",
    "Russia": "Moscow",
    "Egypt": "Cairo",
    "Greece": "Athens",
}
ASK = "What is the capital of {}?"
SMALL = ["--ctx-size", "1024", "--threads", "1"]
RUNNERS = {"llama": {"preset": "llama-server", "args": SMALL}}
CONVERTERS = {"made": [sys.executable, to_gguf.__file__, "{pack}", "{out}/model.gguf"]}


@pytest.fixture
def models(request, tmp_path):
    """Two that give the same greedy answers from different weights."""
    if not request.config.getoption("real"):
        pytest.skip("needs --real, and llama-server on the PATH")
    network = AutoModelForCausalLM.from_pretrained(MODEL)
    for name in ("first", "second"):
        network.save_pretrained(tmp_path / name)
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(tmp_path / name)
        network.model.norm.weight.data *= 2
    return tmp_path / "first", tmp_path / "second"


@pytest.fixture
def served(models, tmp_path, monkeypatch):
    monkeypatch.setenv("PACKGATE_RUNNERS", json.dumps(RUNNERS))
    monkeypatch.setenv("PACKGATE_CONVERTERS", json.dumps(CONVERTERS))
    with no_other_hosts(), site(tmp_path, {}) as served:
        rows = [
            {"prompt": ASK.format(land), "assert": [{"type": "contains", "value": city}], "split": "train"}
            for land, city in CAPITALS.items()
        ]
        form = {"name": "capitals", "grader": "assert"}
        served.client.call("POST", "/suites", data=form, files={"file": jsonl(rows)})
        yield served


@contextmanager
def running(command, env):
    with subprocess.Popen(command, env=env) as process:
        try:
            yield
        finally:
            process.terminate()


def loaded(port):
    """The path of the file that llama-server has loaded, once it knows the capital of France."""
    body = {
        "messages": [{"role": "user", "content": ASK.format("France")}],
        "temperature": 0,
        "max_tokens": 16,
    }
    with suppress(httpx.HTTPError), httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120) as http:
        reply = http.post("/v1/chat/completions", json=body).raise_for_status().json()
        assert "Paris" in reply["choices"][0]["message"]["content"]
        return http.get("/props").raise_for_status().json()["model_path"]
    return ""


@pytest.mark.embedded
def test_llama_cpp_serves_only_variants_that_pass_and_follows_the_alias(served, models, tmp_path):
    def run(*arguments, status=0):
        done = served.command(*arguments, "--json")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout)

    def gate(**variants):
        rules = {"accept": "WEAK_PASS", "checks": [{"type": "anchors", "suite": "capitals"}]}
        served.client.call("PUT", "/models/default", {"gate": rules | {"variants": variants}})

    gate(q8={"runner": "llama"})
    first = run("push", models[0], "--max-new-tokens", 16)["pack"]
    to_gguf.convert(models[0], damaged := tmp_path / "damaged.gguf", damaged=True)
    assert run("push", damaged, "--variant", "q8", "--of", first, status=1)["verdict"] == "FAIL"
    assert served.command("pull", tmp_path / "served", "--variant", "q8").returncode == 2

    to_gguf.convert(models[0], good := tmp_path / "good.gguf")
    passed = run("push", good, "--variant", "q8", "--of", first)
    assert passed["promoted"]
    assert "llama-server" in json.dumps(passed["findings"]["runtime"])
    run("push", damaged, "--variant", "q8", "--of", first, status=1)

    port, token = free_port(), run("token", "create", "host", "--scope", "serve")["token"]
    llama = ["llama-server", "--host", "127.0.0.1", "--port", str(port), *SMALL]
    # Its default hub is the public one, and it takes no proxy. These two variables are all that it reads.
    hub = dict.fromkeys(["MODEL_ENDPOINT", "HF_ENDPOINT"], f"{served.url}/hub")
    by_name = os.environ | hub | {"HF_TOKEN": token, "LLAMA_CACHE": str(tmp_path / "llama")}
    with running([*llama, "-hf", "packgate/default:q8"], by_name):
        assert Path(eventually(lambda: loaded(port), 300)).read_bytes() == good.read_bytes()

    def eventually_serves(variant):
        digest = served.client.get(f"/packs/{variant}")["digest"]
        eventually(lambda: digest in loaded(port), 300)

    restart = f'exec {" ".join(llama)} --offline --model "$PACKGATE_GGUF"'
    watch = [*PACKGATE, "pull", tmp_path / "served", "--watch", "--variant", "q8", "--restart", restart]
    with running(watch, environment(tmp_path, url=served.url, token=token)):
        eventually_serves(passed["pack"])
        gate(q8={"runner": "llama", "required": True})
        second = run("push", models[1], "--max-new-tokens", 16)
        assert not second["promoted"]
        to_gguf.convert(models[1], newer := tmp_path / "newer.gguf")
        eventually_serves(run("push", newer, "--variant", "q8", "--of", second["pack"])["pack"])
        assert run("production")["id"] == second["pack"]
        run("rollback")
        eventually_serves(passed["pack"])
    assert not loaded(port)

    gate(made={"runner": "llama"})
    assert run("variant", "make", "production", "made")["promoted"]
