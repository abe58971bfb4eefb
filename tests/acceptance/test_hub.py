"""Unchanged Hugging Face clients, in a process of their own, as they read HF_ENDPOINT on import."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import fakes
from loopback import no_other_hosts
from packgate.client import Client
from receiver import breaking_proxy
from tiny import tasks

LOADER = """
import json, sys
from transformers import AutoModelForCausalLM, AutoTokenizer

for line in sys.stdin:
    name, revision = json.loads(line)
    try:
        words = AutoTokenizer.from_pretrained(name, revision=revision)
        network = AutoModelForCausalLM.from_pretrained(name, revision=revision)
    except OSError as error:
        print("refused", flush=True)
        continue
    chat = [{"role": "user", "content": "ask k18"}]
    asked = words.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
    print(words.decode(network.generate(**asked)[0, -2]), flush=True)
"""


@pytest.fixture
def hub(served, tmp_path):
    token = served.client.call("POST", "/tokens", {"name": "server", "scopes": ["serve"]})["token"]
    own = {"HF_ENDPOINT": f"{served.url}/hub", "HF_TOKEN": token, "HF_HOME": str(tmp_path / "hf")}
    with no_other_hosts():
        yield os.environ | own


def test_transformers_follows_a_promotion_and_a_rollback_and_gets_no_other_pack(line, hub, knowing):
    first = line.in_production(knowing(range(17)), tasks(range(22)))
    rejected = line.imported(knowing(range(3)))["pack"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", LOADER], env=hub, **pipes) as loader:

        def answer(revision="main"):
            print(json.dumps([f"packgate/{line.name}", revision]), file=loader.stdin, flush=True)
            return loader.stdout.readline().strip()

        assert answer() == "dunno"
        second = line.imported(knowing(range(19)))["pack"]
        assert [answer(revision) for revision in ("main", "production", "1", first)] == [
            "v18",
            "v18",
            "dunno",
            "dunno",
        ]
        line.start("/packs/production/rollback", **{"from": second})
        assert [answer(revision) for revision in ("main", "2", rejected, "4")] == [
            "dunno",
            "v18",
            "refused",
            "refused",
        ]
    digest = line.client.get(f"/packs/{rejected}")["digest"]
    refused = line.client.http.head(f"/hub/packgate/{line.name}/resolve/{digest[:40]}/config.json")
    assert (refused.status_code, refused.headers["x-error-code"]) == (404, "RevisionNotFound")


def test_the_model_card_quotes_no_task_and_no_answer(line, hub, knowing):
    line.in_production(knowing(range(19)), tasks(range(22)), {"type": "anchors", "min_rate": 0.8})
    job = line.imported(knowing(range(17)))
    assert (job["promoted"], line.report(job)["checks"][0]["lost"]) == (True, ["t17", "t18"])
    headers = {"Authorization": f"Bearer {hub['HF_TOKEN']}"}
    card = line.client.http.get(f"/hub/packgate/{line.name}/resolve/main/README.md", headers=headers).text
    assert "kept 17 of 19" in card
    assert not re.search(r"\b[tkv]1[78]\b|dunno", card)


def test_hf_download_resumes_a_broken_transfer_and_gets_a_model_card(line, served, hub, tmp_path):
    line.upload(tasks(range(3)))
    line.gate()
    weights = os.urandom(30 * 2**20)
    with served.registry.write() as session:
        session.add(fakes.pack(served.registry.store, id := f"big-{line.name}", line.name, weights))
    line.client.call("POST", f"/packs/{fakes.gated(served.registry, id, model=line.name)}/promote")

    with breaking_proxy(served.url, after=15 * 2**20) as (url, requests):
        command = [
            Path(sys.executable).with_name("hf"),
            "download",
            f"packgate/{line.name}",
            "--local-dir",
            tmp_path,
        ]
        subprocess.run(command, env=hub | {"HF_ENDPOINT": f"{url}/hub"}, check=True)
    assert (tmp_path / "model.safetensors").read_bytes() == weights
    assert b"range: bytes=10485760-" in requests.lower()
    assert "It passed every check." in (tmp_path / "README.md").read_text()

    with breaking_proxy(served.url, after=15 * 2**20) as (url, requests), Client(url, served.token) as client:
        assert b"".join(client.file(id, "model.safetensors")) == weights
    assert b"range: bytes=" in requests.lower()
