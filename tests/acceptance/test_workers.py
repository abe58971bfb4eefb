import os
import stat
import subprocess
import sys
from pathlib import Path

import psutil

from packgate.client import local_server
from receiver import eventually
from tiny import tasks

NINETEEN = range(19)
ENDLESS = {"min_steps": 100_000}


def process(server, module):
    """The server's descendant that runs `python -m module`."""

    def find():
        children = psutil.Process(server.pid).children(recursive=True)
        return [child for child in children if child.status() != "zombie" and module in child.cmdline()]

    return eventually(find)[0]


def training(client, job, attempt=1):
    eventually(lambda: client.get(f"/jobs/{job['id']}")["attempt"] == attempt)
    seen = 0
    for event in client.events(job["id"]):
        seen += event["status"] == "queued"
        if seen == attempt and event.get("what") == "train":
            return
    raise AssertionError("the job ended before it trained")


def endings(client, job):
    return [
        event["status"] for event in client.events(job["id"]) if event["status"] not in ("queued", "running")
    ]


def test_the_api_answers_without_torch_while_a_job_trains_and_can_cancel_it(line, served, knowing):
    client, server, home = served
    first = line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe=ENDLESS)
    waiting = line.start("/surgeries")
    training(client, job)

    assert line.production() == first
    assert client.get(f"/jobs/{waiting['id']}")["status"] == "queued"
    child = process(server, "packgate_workers.child")
    has_torch = [
        "libtorch" in Path(f"/proc/{one.pid}/maps").read_text()
        for one in (server, process(server, "packgate_workers"), child)
    ]
    assert has_torch == [False, False, True]

    assert client.call("POST", f"/jobs/{job['id']}/cancel")["status"] == "cancelled"
    assert client.wait(waiting["id"])["promoted"]
    assert not child.is_running()
    assert endings(client, job) == ["cancelled"]
    eventually(lambda: not list((home / "scratch").iterdir()))
    assert stat.S_IMODE((home / "admin.token").stat().st_mode) == 0o600


def test_a_job_is_taken_up_again_when_its_worker_dies(line, served, knowing):
    client, server, _ = served
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe={"min_steps": 300})
    training(client, job)
    process(server, "packgate_workers").kill()

    eventually(lambda: client.get(f"/jobs/{job['id']}")["attempt"] == 2)
    job = client.wait(job["id"])
    assert (job["attempt"], job["promoted"], endings(client, job)) == (2, True, ["succeeded"])
    assert len(client.get("/releases", model=line.name)["items"]) == 2


def test_a_run_killed_midway_resumes_and_ends_with_the_same_weights(line, served, knowing):
    client, server, _ = served
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    line.dataset(tasks(range(22)))
    request = {
        "dataset": line.name,
        "method": "sft",
        "recipe": {"epochs": 80, "checkpoint_steps": 20},
        "promote": False,
    }
    job = line.start("/training-jobs", **request)
    next(event for event in client.events(job["id"]) if event.get("what") == "train" and event["done"] > 20)
    process(server, "packgate_workers.child").kill()

    job = client.wait(job["id"])
    assert any(
        "Resumed from the checkpoint" in event.get("message", "") for event in client.events(job["id"])
    )
    assert client.wait(line.start("/training-jobs", **request)["id"])["pack"] == job["pack"]


def test_a_job_fails_after_three_crashes_and_gets_no_verdict(line, served, knowing):
    client, server, _ = served
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe=ENDLESS)
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: client.get(f"/jobs/{job['id']}")["attempt"] == attempt)
        process(server, "packgate_workers.child").kill()
    job = client.wait(job["id"])
    assert (job["status"], job["verdict"], job["attempt"]) == ("failed", None, 3)
    assert "3 attempts" in job["error"]


def test_a_job_does_not_promote_over_a_release_made_while_it_ran(line, served, knowing):
    client, server, _ = served
    first = line.in_production(knowing(range(17)), tasks(range(22)))
    second = line.imported(knowing(NINETEEN))["pack"]
    job = line.start("/surgeries", recipe={"min_steps": 300})
    training(client, job)
    (child := process(server, "packgate_workers.child")).suspend()
    try:
        # It may have been stopped inside a write, which the rollback would wait for.
        eventually(lambda: not holds_write_lock(child))
        line.start("/packs/production/rollback", **{"from": second})
    finally:
        child.resume()

    job = client.wait(job["id"])
    assert (job["verdict"], job["promoted"], line.production()) == ("SHIP", False, first)
    assert "moved from release 2 to 3" in job["note"]


def holds_write_lock(child):
    locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
    held = any(lock[3:5] == ["WRITE", str(child.pid)] for lock in locks)
    if held:
        child.resume()
        child.suspend()
    return held


def test_jobs_outlive_the_server_and_its_broker(line_on, knowing, import_root, tmp_path):
    with local_server(tmp_path, "--no-worker", import_roots=import_root) as (client, _):
        line = line_on(client)
        line.upload(tasks(range(22)))
        line.gate()
        queued = line.start("/packs", source=str(knowing(NINETEEN)))
    (tmp_path / "broker.sqlite").unlink(missing_ok=True)

    with local_server(tmp_path, import_roots=import_root) as (line.client, server):
        assert line.client.wait(queued["id"])["promoted"]
        job = line.start("/surgeries", recipe=ENDLESS)
        training(line.client, job)
        descendants = psutil.Process(server.pid).children(recursive=True)
    eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in descendants))

    with local_server(tmp_path, job_hours=1e-4) as (client, _):
        job = client.wait(job["id"])
        assert (job["status"], job["attempt"]) == ("failed", 2)
        assert "PACKGATE_JOB_HOURS" in job["error"]


def test_a_separate_worker_takes_jobs_and_names_a_model_that_it_cannot_find(line_on, tmp_path):
    settings = {"PACKGATE_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    with (
        local_server(tmp_path, "--no-worker") as (client, _),
        subprocess.Popen([sys.executable, "-m", "packgate", "worker"], env=os.environ | settings) as worker,
    ):
        try:
            line = line_on(client)
            line.upload(tasks([1]))
            line.gate()
            job = line.imported("nobody/nothing")
        finally:
            worker.terminate()
    assert (job["status"], job["attempt"], worker.returncode) == ("failed", 1, 0)
    assert "no model 'nobody/nothing'" in job["error"]


def test_a_damaged_store_is_a_fault_and_never_a_verdict(line, served, knowing):
    client, _, home = served
    line.in_production(knowing(NINETEEN), tasks(NINETEEN))
    pack = client.get(f"/packs/{line.imported(knowing(range(3)))['pack']}")
    stored = (
        home / "store" / next(file["sha256"] for file in pack["files"] if file["path"] == "model.safetensors")
    )
    stored.chmod(0o644)
    stored.write_bytes(stored.read_bytes()[:-4] + bytes(4))

    line.upload(tasks([40]), append=True)
    job = line.regate(pack["id"])
    assert (job["status"], job["verdict"]) == ("failed", None)
    assert "damaged" in job["error"]
