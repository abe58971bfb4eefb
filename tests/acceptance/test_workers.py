import stat
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
from sqlmodel import SQLModel, select

from packgate.server.local import environment
from receiver import eventually
from sites import PACKGATE, site
from tiny import tasks

NINETEEN = range(19)
ENDLESS = {"min_steps": 100_000}


def training(client, job, step=0):
    for event in client.events(job["id"]):
        if event.get("what") == "train" and event["done"] >= step:
            return
    raise AssertionError("the job ended before it trained")


def endings(client, job):
    return [
        event["status"] for event in client.events(job["id"]) if event["status"] not in ("queued", "running")
    ]


@contextmanager
def frozen(served, *processes):
    """Not in the middle of a write, which on SQLite every other writer would wait for."""
    with served.registry.write():
        for process in processes:
            process.suspend()
        eventually(lambda: all(process.status() == "stopped" for process in processes))
    try:
        yield
    finally:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.resume()


def test_the_api_answers_without_torch_while_a_job_trains_and_can_cancel_it(line, served, client, knowing):
    first = line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe=ENDLESS)
    waiting = line.start("/surgeries")
    training(client, job)

    assert line.production() == first
    assert client.get(f"/jobs/{waiting['id']}")["status"] == "queued"
    worker, child = served.worker(job)
    has_torch = [
        "libtorch" in Path(f"/proc/{one.pid}/maps").read_text() for one in (served.servers[0], worker, child)
    ]
    assert has_torch == [False, False, True]
    assert [one["device"][:3] for one in client.get("/workers")["items"] if one["jobs"]] in (["cpu"], ["NVI"])

    with frozen(served, child):  # as in a computation that never ends
        assert client.call("POST", f"/jobs/{job['id']}/cancel")["status"] == "cancelled"
        eventually(lambda: not child.is_running())
    assert client.wait(waiting["id"])["promoted"]
    assert endings(client, job) == ["cancelled"]
    eventually(lambda: not [path for home in served.homes for path in home.glob(f"scratch/{waiting['id']}*")])
    assert stat.S_IMODE((served.homes[0] / "admin.token").stat().st_mode) == 0o600


def test_a_job_is_taken_up_again_when_its_worker_dies(line, served, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe={"min_steps": 300})
    training(client, job)
    served.worker(job)[0].kill()

    eventually(lambda: client.get(f"/jobs/{job['id']}")["attempt"] == 2)
    job = client.wait(job["id"])
    assert (job["attempt"], job["promoted"], endings(client, job)) == (2, True, ["succeeded"])
    assert len(client.get("/releases", model=line.name)["items"]) == 2


def test_a_run_killed_midway_resumes_and_ends_with_the_same_weights(line, served, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    line.dataset(tasks(range(22)))
    request = {"dataset": line.name, "method": "sft", "recipe": {"epochs": 120, "checkpoint_steps": 20}}
    job = line.start("/training-jobs", **request, promote=False)
    training(client, job, step=21)
    with frozen(served, child := served.worker(job)[1]):
        if "store_url" in served.settings:  # as if the next worker were another
            for checkpoint in [path for home in served.homes for path in home.glob(f"scratch/{job['id']}/*")]:
                checkpoint.unlink()
        child.terminate()

    job = client.wait(job["id"])
    assert any(
        "Resumed from the checkpoint" in event.get("message", "") for event in client.events(job["id"])
    )
    assert client.wait(line.start("/training-jobs", **request, promote=False)["id"])["pack"] == job["pack"]
    eventually(lambda: not served.registry.store.jobs_with_checkpoints())


def test_a_job_fails_after_three_crashes_and_gets_no_verdict(line, served, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(range(22)))
    job = line.start("/surgeries", recipe=ENDLESS)
    for attempt in (1, 2, 3):
        eventually(lambda attempt=attempt: client.get(f"/jobs/{job['id']}")["attempt"] == attempt)
        served.worker(job)[1].kill()
    job = client.wait(job["id"])
    assert (job["status"], job["verdict"], job["attempt"]) == ("failed", None, 3)
    assert "3 attempts" in job["error"]


def test_a_job_does_not_promote_over_a_release_made_while_it_ran(line, served, client, knowing):
    first = line.in_production(knowing(range(17)), tasks(range(22)))
    second = line.imported(knowing(NINETEEN))["pack"]
    job = line.start("/surgeries", recipe={"min_steps": 300})
    training(client, job)
    with frozen(served, served.worker(job)[1]):
        line.start("/packs/production/rollback", **{"from": second})

    job = client.wait(job["id"])
    assert (job["verdict"], job["promoted"], line.production()) == ("SHIP", False, first)
    assert "moved from release 2 to 3" in job["note"]


@pytest.fixture
def own_site(fresh, import_root, tmp_path):
    settings = fresh() | {"import_roots": str(import_root)}
    return lambda workers=1, **more: site(tmp_path, settings | more, workers)


def test_a_worker_frozen_past_its_lease_changes_nothing_when_it_wakes(own_site, line_on, knowing):
    with own_site(lease_seconds=3) as served:
        line, client = line_on(served.client), served.client
        line.in_production(knowing(NINETEEN), tasks(range(22)))
        job = line.start("/surgeries", recipe={"min_steps": 300})
        training(client, job)
        worker, child = served.worker(job)

        def everything():
            with served.registry.read() as session:
                tables = [table for table in SQLModel.metadata.sorted_tables if table.name != "worker"]
                return [
                    session.execute(select(table)).all() for table in tables
                ], served.registry.store.listing()

        home = served.homes[0].with_name("other") if served.settings.get("store_url") else served.homes[0]
        with frozen(served, worker):
            with (
                frozen(served, child),
                subprocess.Popen([*PACKGATE, "worker"], env=environment(home, **served.settings)) as other,
            ):
                try:
                    job = client.wait(job["id"])
                finally:
                    other.terminate()
                before = everything()
            # The child goes on alone, until it finds that the job is no longer its own.
            eventually(lambda: child.cpu_percent(1) == 0)
        eventually(lambda: [one["pid"] for one in client.get("/workers")["items"]] == [worker.pid])
        assert (job["attempt"], job["promoted"], other.returncode) == (2, True, 0)
        assert everything() == before


@pytest.mark.embedded
def test_an_audit_does_not_wait_behind_a_training_and_a_stopped_worker_returns_its_job(
    own_site, line_on, knowing
):
    with own_site() as served:
        busy, audited = line_on(served.client), line_on(served.client)
        busy.in_production(knowing(NINETEEN), tasks(range(22)))
        checks = [{"type": "anchors", "min_rate": 0.5}, {"type": "anchors", "when": "after"}]
        first = audited.in_production(knowing(NINETEEN), tasks(range(22)), *checks)
        worse = audited.imported(knowing(range(17)), promote=False)["pack"]
        training(served.client, job := busy.start("/surgeries", recipe=ENDLESS))

        served.client.call("POST", f"/packs/{worse}/promote")
        assert (audited.follow_up("audit")["verdict"], audited.production()) == ("FAIL", first)
        assert audited.follow_up("recheck")["verdict"] == "SHIP"
        assert served.client.get(f"/jobs/{job['id']}")["status"] == "running"
        descendants = psutil.Process(served.servers[0].pid).children(recursive=True)
    eventually(lambda: not any(one.is_running() and one.status() != "zombie" for one in descendants))

    (served.homes[0] / "broker.sqlite").unlink(missing_ok=True)
    # At its time limit, a job that trains gates what it has, and any other fails.
    with own_site(job_hours=1e-6) as served:
        busy_again = line_on(served.client)
        busy_again.name = busy.name
        job = served.client.wait(job["id"])
        assert (job["status"], job["attempt"]) == ("succeeded", 2)
        trained = served.client.get(f"/packs/{job['pack']}/training")
        assert 0 < trained["steps"] < trained["planned_steps"]
        assert any("stopped at its time limit" in note for note in busy_again.report(job)["notes"])
        (worker,) = served.client.get("/workers")["items"]
        with frozen(served, *psutil.Process(worker["pid"]).children()):
            assert "PACKGATE_JOB_HOURS" in busy_again.imported(knowing(range(17)), promote=False)["error"]
        assert "Its worker was stopped." in [
            event.get("message") for event in served.client.events(job["id"])
        ]


@contextmanager
def small_disk(folder, size):
    folder.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder]).returncode:
        pytest.skip("It takes root to mount a small disk.")
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.slow
def test_a_full_disk_fails_the_job_and_leaves_production_whole(own_site, fresh, line_on, knowing, tmp_path):
    disk = tmp_path / ("worker0" if fresh() else "api0")
    with small_disk(disk, "64m"), own_site() as served:
        line = line_on(served.client)
        first = line.in_production(knowing(range(17)), tasks(range(22)))
        second = line.imported(knowing(NINETEEN))["pack"]
        job = line.start("/surgeries", recipe={"min_steps": 300})
        training(served.client, job)
        with frozen(served, served.worker(job)[1]), pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(64 * 2**20))

        job = served.client.wait(job["id"])
        assert (job["status"], job["verdict"], line.production()) == ("failed", None, second)
        assert "[Errno 28]" in job["error"]
        assert served.command("verify").stdout == "All is well.\n"
        assert line.start("/packs/production/rollback", **{"from": second})["pack"] == first
        (disk / "ballast").unlink()
        assert line.regate(second)["verdict"] == "SHIP"


def test_a_damaged_store_is_a_fault_and_never_a_verdict(line, served, client, knowing):
    line.in_production(knowing(NINETEEN), tasks(NINETEEN))
    pack = client.get(f"/packs/{line.imported(knowing([1, 2, 63]))['pack']}")
    sha256 = next(file["sha256"] for file in pack["files"] if file["path"] == "model.safetensors")
    whole = served.registry.store.path(sha256).read_bytes()
    served.overwrite(sha256, whole[:-4] + bytes(4))

    line.upload(tasks([40]), append=True)
    job = line.regate(pack["id"])
    assert (job["status"], job["verdict"]) == ("failed", None)
    assert "damaged" in job["error"]
    verify = served.command("verify")
    assert (verify.returncode, verify.stdout) == (1, f"The file {sha256} of {pack['id']} is damaged.\n")
    served.overwrite(sha256, whole)


@pytest.mark.embedded
def test_a_model_that_the_hub_lacks_is_named(own_site, line_on, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    with own_site() as served:
        line = line_on(served.client)
        line.upload(tasks([1]))
        line.gate()
        job = line.imported("nobody/nothing")
    assert (job["status"], job["attempt"]) == ("failed", 1)
    assert "no model 'nobody/nothing'" in job["error"]


@pytest.mark.slow
@pytest.mark.embedded
def test_a_job_on_two_ranks_survives_the_death_of_one(own_site, line_on, knowing):
    with own_site(gpus=2) as served:
        line, client = line_on(served.client), served.client
        line.in_production(knowing(NINETEEN), tasks(range(22)))
        line.dataset(tasks(range(22)))
        recipe = {"epochs": 30, "checkpoint_steps": 20}
        job = line.start("/training-jobs", dataset=line.name, method="sft", recipe=recipe)
        training(client, job, step=21)
        child = served.worker(job)[1]
        next(rank for rank in child.children() if "packgate_workers.engine.peers" in rank.cmdline()).kill()

        job = client.wait(job["id"])
        assert (job["attempt"], job["verdict"]) == (2, "SHIP")
        assert any("Resumed" in event.get("message", "") for event in client.events(job["id"]))
        assert client.get(f"/packs/{job['pack']}/training")["path"]["ranks"] == "2, by data parallelism"
