import json
import re
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from packgate.cli import app
from packgate.client.connection import Connection
from packgate.core.errors import PackgateError
from receiver import receiver
from tiny import jsonl, tasks

pytestmark = pytest.mark.embedded


def test_every_action_of_the_api_has_a_command(served, line, knowing, tmp_path, monkeypatch):
    sent, send, name = set(), Connection.send, line.name

    def noting(connection, method, path, **options):
        sent.add(f"{method} {path}")
        return send(connection, method, path, **options)

    def run(command, status=0):
        given = {"PACKGATE_URL": served.url, "PACKGATE_TOKEN": served.token, "PACKGATE_MODEL": name}
        result = CliRunner().invoke(app, command.split(), env=given, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in command else result.stdout

    monkeypatch.setattr(Connection, "send", noting)
    monkeypatch.chdir(tmp_path)
    (tmp_path / f"{name}.jsonl").write_bytes(jsonl(tasks(range(21))))
    (tmp_path / "bugs.csv").write_text("Question;Expected\nask k21;it v21\n")
    fixed = run(f"fix {knowing(range(19))} {name}.jsonl --max-new-tokens 4 --json")
    weekly = run("surgery --add bugs.csv --map prompt=question --map reference=expected --tag bug --json")
    assert (fixed["promoted"], weekly["promoted"]) == (True, True)
    assert weekly["findings"]["checks"][0]["tags"]["bug"]["fixed"] == ["21"]
    with pytest.raises(PackgateError, match=r"--new-base.*add --model NAME"):
        run(f"fix other/model {name}.jsonl")

    pack = weekly["pack"]
    assert run("rollback --reason slow --json")["pack"] == run("production --json")["id"] == fixed["pack"]
    assert "SHIP" in run(f"gate {pack}") and "promote" in run(f"promote {pack}")
    rejected = run(f"push {knowing(range(17))} --on-server --json", status=1)["pack"]
    assert run(f"job cancel {run(f'next {rejected} --detach').strip()} --json")["status"] == "cancelled"
    assert run(f"train {name}.jsonl --set epochs=1 --set learning_rate=1e-6 --no-promote --json")["verdict"]
    run(f"pack download {pack} adapter --adapter")
    run(f"pack download {pack} whole")
    assert [len(list(tmp_path.glob(f"{folder}/*.safetensors"))) for folder in ("adapter", "whole")] == [1, 1]

    with receiver() as (url, _):
        hook = run(f"webhook create {url} --json")["id"]
        run("recheck")
        run(f"webhook redeliver {hook} {run(f'webhook deliveries {hook} --json')[0]['event']}")
        assert "whsec_" in run(f"webhook rotate {hook}") and hook in run("webhook list")
        run(f"webhook delete {hook}")
        run(f"endpoint set {name} {url} big")
    role = {"model": name}
    (tmp_path / "loop.json").write_text(
        json.dumps({"planner": {"pack": pack}, "critics": {"c": role}, "fixer": {"pack": pack}})
    )
    run(f"loop set {name} loop.json")
    run(f"job cancel {run(f'rollouts {name} {name} --set samples=2 --detach').strip()}")
    run(f"token revoke {run('token create ci --scope read --json')['id']}")
    shown = {
        **{f"{group} list": name for group in ("suite", "dataset", "model", "endpoint", "loop")},
        **{f"{group} show {name}": name for group in ("suite", "dataset", "model", "loop")},
        **dict.fromkeys(["pack list", "releases", f"pack show {pack}", f"job show {weekly['id']}"], pack),
        **dict.fromkeys([f"suite tasks {name}", f"dataset rows {name}"], "ask k20"),
        **dict.fromkeys([f"suite search {name} K20", f"dataset search {name} K20"], "it v20"),
        **dict.fromkeys(["report", f"report {pack}", f"job follow {weekly['id']}"], "kept"),
        "job list": "surgery",
        "token list": "ci",
        "workers": "worker_",
        "changes": "admin",
        "sign-in": "code=",
        f"pack training {pack}": "losses",
    }
    assert [command for command, expected in shown.items() if expected not in run(command)] == []

    for verb, pinned in (("pin", True), ("unpin", False)):
        run(f"pack {verb} {pack}")
        assert run(f"pack show {pack} --json")["pinned"] is pinned
    run(f"model describe {name} --label team={name}")
    run(f"pack describe {pack} --label week=2")
    assert [one["name"] for one in run(f"model list --label team={name} --json")] == [name]
    assert [one["id"] for one in run("pack list --label week=2 --json")] == [pack]
    run(f"job cancel {run(f'variant make {pack} lora --detach').strip()}")
    assert run(f"variant list {pack} --json") == []

    lost = run(f"report {rejected} --json")["checks"][0]["lost"]
    assert run(f"waive {rejected} {' '.join(lost)} --reason known --json")["findings"]["passed"]
    assert run("try candidate k1 --json")["candidate"]["pack"] == rejected
    run(f"waive {rejected} --withdraw")
    assert run(f"pack delete {rejected} --json")["packs"] == [rejected]

    moved = run(f"fix {knowing(range(17))} --new-base --json")
    base = run(f"pack show {run('production --json')['parent']} --json")
    assert (moved["promoted"], base["parent"], base["decoding"]["max_new_tokens"]) == (True, None, 4)

    assert run(f"suite correct {name} 21 other --json")["edited"][0]["references"] == ["other"]
    assert run(f"suite remove {name} 21 --json")["tasks"] == 21
    assert "Would delete" in run(f"model delete {name} --dry-run")
    run(f"model delete {name} --production {moved['pack']}")
    for kind in ("suite", "dataset"):
        run(f"{kind} delete {name}")
        assert name not in [one["name"] for one in run(f"{kind} list --json")]

    described = served.client.http.get("/openapi.json").json()["paths"]
    actions = [f"{method.upper()} {path}" for path, methods in described.items() for method in methods]
    unused = [
        one for one in actions if not any(re.fullmatch(re.sub(r"{\w+}", "[^/]+", one), was) for was in sent)
    ]
    assert {one.split("/")[1] for one in unused} <= {"healthz", "readyz", "metrics", "hub", "files"}


def test_a_connection_that_is_dropped_closes_its_sockets(served):
    connection = Connection(served.url, served.token)
    connection.get("/models")
    http = connection.http
    del connection
    assert http.is_closed


def test_help_imports_nothing_heavy():
    code = "import sys, packgate.cli as c; c.app(['--help'], standalone_mode=False); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"pydantic", "httpx", "sqlalchemy", "rich.console", "numpy"} & set(loaded)


def test_the_homes_token_goes_to_no_other_server(tmp_path, monkeypatch):
    monkeypatch.setenv("PACKGATE_HOME", str(tmp_path))
    with pytest.raises(PackgateError, match="Start packgate serve"):
        Connection()
    (tmp_path / "server.url").write_text("http://127.0.0.1:1")
    (tmp_path / "admin.token").write_text("secret")
    assert Connection("http://localhost:1/").http.headers["authorization"] == "Bearer secret"
    with pytest.raises(PackgateError, match="Set PACKGATE_TOKEN"):
        Connection("http://127.0.0.1:2")
