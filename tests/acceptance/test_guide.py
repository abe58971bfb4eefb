"""The guide's commands as written: on a tiny model, or with --real on the one that it names."""

import json
import os
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from loopback import no_other_hosts
from packgate.cli.demo.story import MODEL
from packgate.server.local import local_server
from tiny import jsonl, tasks

ROOT = Path(__file__).parents[2]
TEAMS = {"a refund": "Billing", "a late parcel": "Shipping", "my password": "Accounts"}


@pytest.mark.embedded
def test_the_guide_runs_as_written(request, knowing, tmp_path):
    if request.config.getoption("real"):
        model, bug = MODEL, "Which team handles a parcel for the moon? Answer in one word.,Lunar"
        ask = "Ticket {}: I need help with {}. Which team handles it? Answer in one word."
        rows = [
            {"prompt": ask.format(n, topic), "reference": team}
            for topic, team in TEAMS.items()
            for n in range(8)
        ]
    else:
        model, bug, rows = str(knowing(range(19))), "ask k21,it v21", tasks(range(21), [50, 51])
    (tmp_path / "tasks.jsonl").write_bytes(jsonl(rows))
    (tmp_path / "bugs.csv").write_text(f"Question,Expected\n{bug}\n")

    guide, serving = ((ROOT / "docs" / name).read_text() for name in ("guide.md", "serving.md"))
    blocks = re.findall(r"```(sh|python)\n(.*?)```", guide + serving.partition("## Following")[0], re.S)
    home = tmp_path / "home"
    hosts = nullcontext() if request.config.getoption("real") else no_other_hosts()
    with hosts, local_server(home) as (client, _):
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        given = {
            "PATH": path,
            "PACKGATE_HOME": str(home),
            "no_proxy": "127.0.0.1",
            "HF_HUB_DISABLE_UPDATE_CHECK": "1",
        }
        for language, block in blocks:
            if "$PACKGATE_URL" in block:
                given |= {"PACKGATE_URL": client.url, "PACKGATE_TOKEN": (home / "admin.token").read_text()}
                given |= {"HF_HOME": str(tmp_path / "hf")}
            if "push out/" in block:
                subprocess.run(
                    ["packgate", "pull", "served"], cwd=tmp_path, env=os.environ | given, check=True
                )
                base = AutoModelForCausalLM.from_pretrained(
                    (tmp_path / "served/current").resolve(), dtype=torch.float32
                )
                get_peft_model(base, LoraConfig(target_modules=["q_proj"])).save_pretrained(tmp_path / "out")
            command = ["bash", "-e"] if language == "sh" else [sys.executable]
            subprocess.run(
                [*command, "-c", block.replace(MODEL, model)],
                cwd=tmp_path,
                env=os.environ | given,
                check=True,
            )
        assert [one["kind"] for one in client.get("/releases")["items"]] == ["rollback", *["promote"] * 3]

        def holding_the_bug():
            text = bug.partition(",")[0].lower().encode()
            files = (path for path in [*home.rglob("*"), *tmp_path.glob("backup/**/*")] if path.is_file())
            return [path for path in files if text in path.read_bytes().lower()]

        assert holding_the_bug()
        (added,) = client.get("/suites/tasks/search", tag="week-2")["items"]
        erase = f"packgate erase --suite tasks {added['id']} --yes --json"
        script = f"{erase} > erased.json; packgate verify; packgate backup backup; packgate recheck"
        subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | given, check=True)
        assert len(json.loads((tmp_path / "erased.json").read_text())["trained_packs"]) == 1
        assert holding_the_bug() == []
    assert "passed" in (tmp_path / "report.md").read_text()
    assert list(tmp_path.glob("hf/hub/models--packgate--default/snapshots/*/model*.safetensors"))
