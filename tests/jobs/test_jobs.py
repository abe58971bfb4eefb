import pytest

from packgate.jobs import jobs
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt


def claim(registry):
    with registry.write() as session:
        return jobs.claim(session, jobs.next_to_run(session), "worker", 30)


def test_a_worker_that_lost_its_job_can_write_nothing(api, registry, released):
    released("a")
    id = api.post("/surgeries", json={}).json()["id"]
    first = Attempt(registry, id, claim(registry).attempt)
    first.stage("capture")
    with registry.write() as session:
        jobs.fault(session, jobs.get(session, id), "silent")
    second = Attempt(registry, id, claim(registry).attempt)
    second.stage("train")
    with pytest.raises(jobs.Superseded), first.write() as (_, job):
        job.stage = "merge"

    api.post(f"/jobs/{id}/cancel")
    with pytest.raises(jobs.Superseded):
        second.stage("gate")
    assert api.get(f"/jobs/{id}").json()["stage"] == "train"


def test_a_model_has_one_surgery_running_and_other_jobs_pass_the_second(api, registry, released):
    released("a")
    first, _ = (api.post("/surgeries", json={}).json()["id"] for _ in range(2))
    gate = api.post("/packs/a/gate").json()["id"]
    other = api.post("/packs", json={"source": "some/model"}).json()["id"]
    assert [*(claim(registry).id for _ in range(3)), claim(registry)] == [gate, first, other, None]


def test_the_next_surgery_waits_for_the_audit(api, registry, released):
    checks = [{"type": "anchors", "suite": "sums", "when": when} for when in ("before", "after")]
    released("a")
    api.put("/models/default", json={"gate": {"checks": checks}})
    api.post("/surgeries", json={})
    released("b")
    audit = claim(registry)
    assert (audit.kind, claim(registry)) == ("audit", None)
    assert api.post(f"/jobs/{audit.id}/cancel").status_code == 409


def test_events_resume_after_the_last_one_seen(api, registry, released):
    released("a")
    id = api.post("/surgeries", json={}).json()["id"]
    claim(registry)
    api.post(f"/jobs/{id}/cancel")
    everything = api.get(f"/jobs/{id}/events").text
    rest = api.get(f"/jobs/{id}/events", headers={"Last-Event-ID": everything.split()[1]}).text
    assert (everything.count("data:"), rest.count("data:"), '"queued"' in rest) == (3, 2, False)
    assert api.get("/jobs/nope/events").status_code == 404


def test_a_job_asks_for_space_before_it_trains(api, registry, released, monkeypatch):
    released("a")
    api.post("/surgeries", json={})
    attempt = Attempt(registry, claim(registry).id, 1)
    monkeypatch.setattr(attempt, "model", lambda _: None)
    with pytest.raises(OSError, match="disk is too full: the job needs"):
        attempt.take_model(Pack(files=[{"size": 2**60}]))
