"""Deleting refuses what is in use, is recorded, and leaves the rest sound."""

import json
from datetime import timedelta

import pytest
from sqlmodel import select

import fakes
from packgate.maintenance import gc, verify
from packgate.storage.tables import Pack

ROWS = b'{"prompt": "a", "completion": "b"}'


@pytest.fixture
def delete(api, registry):
    """First as a dry run, which must say the same and change nothing."""

    def delete(path, status=200, **params):
        changes = api.get("/changes").json()
        dry = api.delete(path, params=params | {"dry_run": True})
        assert api.get("/changes").json() == changes
        reply = api.delete(path, params=params)
        assert (dry.status_code, reply.status_code) == (status, status), reply.text
        assert verify.problems(registry) == []
        if status != 200:
            return reply.json()["detail"]
        assert dry.json() == reply.json() | {"dry_run": True}
        assert api.get(path).status_code == 404
        assert api.get("/changes").json()["items"][0]["action"] == f"{reply.json()['kind']}.deleted"
        return reply.json()

    return delete


def change(registry, id, **values):
    with registry.write() as session:
        session.exec(select(Pack).filter_by(id=id)).one().sqlmodel_update(values)


def test_a_dataset_goes_once_no_job_needs_it_and_gc_takes_its_file(
    api, registry, released, delete, monkeypatch
):
    released("a")
    digest = api.post("/datasets", data={"name": "d"}, files={"file": ROWS}).json()["digest"]
    change(registry, "a", dataset=digest)
    job = api.post("/training-jobs", json={"dataset": "d", "method": "sft"}).json()["id"]
    assert job in delete("/datasets/d", 409)
    api.post(f"/jobs/{job}/cancel")

    assert delete("/datasets/d")["trained_packs"] == ["a"]
    assert api.get("/packs/a").json()["dataset"] is None
    monkeypatch.setattr(gc, "GRACE", timedelta(0))
    gc.collect(registry, 5, dry_run=False)
    assert digest not in registry.store.listing()


def test_rows_that_have_another_name_too_stay_under_that(api, delete):
    for name in "de":
        api.post("/datasets", data={"name": name}, files={"file": ROWS})
    delete("/datasets/d")
    assert json.loads(api.get("/datasets/e/rows").text)["reference"] == "b"


def test_a_loop_keeps_its_answers_and_its_packs(api, gated, delete):
    api.post("/datasets", data={"name": "d"}, files={"file": b"id,output\n0,x"})
    roles = {
        "planner": {"answers": "d"},
        "critics": {"c": {"model": "default"}},
        "fixer": {"pack": gated("a")},
    }
    assert api.put("/loops/l", json=roles).is_success
    assert "loop 'l'" in delete("/datasets/d", 409)
    assert "loop 'l'" in delete("/packs/a", 409)


def test_a_deleted_suites_name_starts_afresh_and_its_versions_are_not_used_again(
    api, upload, released, delete
):
    released("a")
    upload(system="Be brief.")
    assert "gate of 'default'" in delete("/suites/sums", 409)
    upload(name="other")
    job = api.post("/packs/a/gate").json()["id"]
    api.put("/models/default", json={"suites": ["other"]})
    assert job in delete("/suites/sums", 409)
    api.post(f"/jobs/{job}/cancel")

    assert delete("/suites/sums")["versions"] == 2
    assert [suite["name"] for suite in api.get("/suites").json()["items"]] == ["other"]
    assert api.get("/suites/sums/tasks", params={"version": 1}).text == ""
    assert api.put("/models/new", json={"suites": ["sums"]}).status_code == 422
    again = upload(b"prompt,reference\nnew,x", grader="exact", append=True).json()
    assert (again["version"], again["tasks"], again["options"]["system"]) == (3, 1, None)


def test_only_a_pack_that_nothing_rests_on_goes_and_its_variants_go_with_it(
    api, registry, released, gated, delete
):
    released("first", "second")
    assert "was released" in delete("/packs/first", 409)
    gated("a")
    change(registry, gated("q4"), parent="a", variant="q4")
    change(registry, gated("child"), parent="a")
    assert "base of child" in delete("/packs/a", 409)
    api.put("/packs/child/pin")
    assert "Unpin" in delete("/packs/child", 409)
    api.delete("/packs/child/pin")
    delete("/packs/child")
    job = api.post("/packs/a/gate").json()["id"]
    assert job in delete("/packs/a", 409)
    api.post(f"/jobs/{job}/cancel")

    gone = delete("/packs/a")
    assert (gone["packs"], gone["reports"]) == (["a", "q4"], 2)
    assert api.get(f"/jobs/{job}").json()["pack"] is None
    assert api.get("/packs/candidate").status_code == 404
    assert api.get("/packs/production").json()["id"] == "second"


def test_a_model_goes_whole_only_when_its_production_is_named(api, registry, released, delete):
    api.post("/webhooks", json={"url": "http://127.0.0.1:1/"})
    released("a", "b")
    api.post("/packs/production/rollback", json={"from": "b"})
    (recheck,) = api.get("/jobs").json()["items"]
    assert recheck["id"] in delete("/models/default", 409, production="a")
    api.post(f"/jobs/{recheck['id']}/cancel")
    api.put("/models/other", json={"suites": ["sums"]})
    change(registry, fakes.gated(registry, "theirs", model="other"), parent="b")
    assert "base of theirs" in delete("/models/default", 409, production="a")
    change(registry, "theirs", parent=None)
    api.post("/packs/theirs/promote")
    change(registry, "b", parent="a")
    assert "serves a" in api.delete("/models/default", params={"production": "b"}).json()["detail"]

    gone = delete("/models/default", production="a")
    assert (gone["packs"], gone["releases"], gone["jobs"]) == (["a", "b"], 3, 1)
    assert api.get("/packs/production").status_code == 404
    assert api.get("/packs/production", params={"model": "other"}).json()["id"] == "theirs"
    api.put("/models/default", json={"suites": ["sums"]})
    released("c")
    assert (api.get("/packs/production").json()["release"], verify.problems(registry)) == (1, [])


@pytest.mark.parametrize("path", ["/datasets/d", "/suites/s", "/packs/p", "/models/m"])
def test_only_an_admin_deletes(api, path):
    scopes = ["read", "submit", "curate", "release"]
    token = api.post("/tokens", json={"name": "team", "scopes": scopes}).json()["token"]
    assert api.delete(path, headers={"Authorization": f"Bearer {token}"}).status_code == 403
