"""The released version itself writes a home, which this one must open whole."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

import tiny
from packgate.client import Client
from packgate.server.local import environment, local_server
from receiver import chat_endpoint
from sites import PACKGATE

VERSION_1 = "32f06e5"
LISTS = "suites datasets packs reports jobs releases endpoints loops tokens webhooks changes"
# Version 1 kept any other field, and later versions give some of these names a meaning.
EXTRA_FIELDS = {"choices": {"text": ["a"]}, "assert": "x", "reasoning": 7, "accepted": True, "system": "Hi."}


@pytest.fixture
def version_1(tmp_path):
    """Its source, as a PYTHONPATH."""
    archive = subprocess.run(
        ["git", "archive", VERSION_1], cwd=Path(__file__).parents[2], capture_output=True
    )
    if archive.returncode:
        pytest.skip(f"This clone lacks the commit {VERSION_1}.")
    (tmp_path / "v1").mkdir()
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=tmp_path / "v1", check=True)
    return os.pathsep.join(str(tmp_path / "v1" / root) for root in ("service", "workers", "migrations"))


def finished(api, path, **body):
    job = api.wait(api.call("POST", path, body)["id"])
    assert job["status"] == "succeeded", job["error"]
    return job


def imported(api, folder, tokens=4):
    return finished(api, "/packs", source=str(folder), decoding={"max_new_tokens": tokens})


def use_for_a_while(api, knowing, judge_url):
    rows = [row | EXTRA_FIELDS for row in tiny.tasks(range(21), [30, 31])]
    api.call("POST", "/webhooks", {"url": "http://127.0.0.1:1/hook", "events": ["job.cancelled"]})
    api.call("PUT", "/endpoints/judge", {"url": judge_url, "model": "m", "key": "sk-secret"})
    api.call("POST", "/suites", data={"name": "s", "grader": "exact"}, files={"file": tiny.jsonl(rows)})
    api.call("POST", "/datasets", data={"name": "d"}, files={"file": tiny.jsonl(rows[:21])})
    api.call("PUT", "/models/default", {"suites": ["s"]})
    first = imported(api, knowing(range(17)))["pack"]
    second = imported(api, knowing(range(19)))["pack"]
    api.call("POST", "/packs/production/rollback", {"from": second, "reason": "slow"})
    assert finished(api, "/surgeries")["promoted"]
    finished(api, "/training-jobs", dataset="d", method="sft", recipe={"epochs": 1}, promote=False)
    assert imported(api, knowing(range(17)), tokens=5)["verdict"] == "FAIL"
    roles = {
        "planner": {"endpoint": "judge"},
        "critics": {"c": {"model": "default"}},
        "fixer": {"pack": first},
    }
    api.call("PUT", "/loops/l", roles)
    api.call("PUT", f"/packs/{first}/pin")


def everything(api):
    found = {name: api.get(f"/{name}")["items"][::-1] for name in LISTS.split()}
    found["whole reports"] = [api.get(f"/reports/{report['id']}") for report in found["reports"]]
    found["training"] = [
        api.get(f"/packs/{pack['id']}/training") for pack in found["packs"] if pack["recipe"]
    ]
    found["production"] = api.get("/packs/production")
    downloads = ["/suites/s/tasks", *(f"/datasets/{dataset['name']}/rows" for dataset in found["datasets"])]
    downloads += [
        f"/packs/{pack['id']}/files/{file['path']}" for pack in found["packs"] for file in pack["files"]
    ]
    return found | {path: b"".join(api.download(path)) for path in downloads}


def assert_holds_all(new, old, place=""):
    """It may have more fields, and more rows at the end of a list."""
    if isinstance(old, dict):
        for name in old:
            assert name in new, f"{place}.{name}"
            assert_holds_all(new[name], old[name], f"{place}.{name}")
    elif isinstance(old, list):
        assert len(new) >= len(old), place
        for index, (now, before) in enumerate(zip(new, old, strict=False)):
            assert_holds_all(now, before, f"{place}[{index}]")
    else:
        assert new == old, place


def test_a_home_and_a_backup_of_version_1_open_whole_and_go_on(
    version_1, fresh, knowing, import_root, tmp_path, monkeypatch
):
    home, settings = tmp_path / "home", fresh() | {"import_roots": import_root, "webhook_allow": "127.0.0.1"}

    def command(*arguments, home=home, settings=settings):
        return subprocess.run([*PACKGATE, *arguments], env=environment(home, **settings), check=True)

    with chat_endpoint(lambda _: "Conclude: pass.") as (judge_url, asked):
        with monkeypatch.context() as old:
            old.setenv("PYTHONPATH", version_1)
            with local_server(home, **settings) as (api, _):
                use_for_a_while(api, knowing, judge_url)
                before = everything(api)
                assert [check["type"] for check in api.get("/models/default")["gate"]["checks"]] == [
                    "anchors",
                    "compare",
                ]
            command("backup", tmp_path / "backup")
        token = (home / "admin.token").read_text()

        with local_server(home, **settings) as (api, _):
            assert_holds_all(everything(api), before)
            assert "regressions" in [check["type"] for check in api.get("/models/default")["gate"]["checks"]]
            with Client(api.url, token) as client:
                assert [client.report(report.id).checks[0]["type"] for report in client.reports()]
            api.http.get(api.call("POST", "/sign-in-links")["path"])
            for kind in ("reports", "packs", "jobs"):
                assert all(api.http.get(f"/ui/{kind}/{one['id']}").is_success for one in before[kind])

            assert finished(api, "/packs/production/recheck")["verdict"] == "SHIP"
            bug = tiny.jsonl([tiny.task(21)])
            api.call("POST", "/suites", data={"name": "s", "append": True}, files={"file": bug})
            assert finished(api, "/surgeries")["promoted"]

            form = {"name": "judged", "grader": "judge", "judge": "judge", "rubric": "Right?", "holdout": 0}
            api.call("POST", "/suites", data=form, files={"file": bug})
            api.call("PUT", "/models/default", {"suites": ["judged"]})
            assert "rolled back" in imported(api, knowing(range(19)), tokens=6)["note"]
            assert asked[-1][1]["Authorization"] == "Bearer sk-secret"
    command("verify")
    command("backup", tmp_path / "new backup")
    assert b"sk-secret" in (tmp_path / "backup" / "backup.sqlite").read_bytes()
    assert b"sk-secret" not in (tmp_path / "new backup" / "backup.sqlite").read_bytes()

    shutil.rmtree(home)
    other = fresh()
    command("restore", tmp_path / "backup", settings=other)
    with local_server(home, "--no-worker", token=token, **other) as (api, _):
        assert_holds_all(everything(api), before)
