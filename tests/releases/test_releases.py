import threading

import pytest
from sqlalchemy.exc import IntegrityError
from sqlmodel import select

from packgate.storage import outbox
from packgate.storage.tables import Event, Release, Report


def roll_back(api, leave, **more):
    return api.post("/packs/production/rollback", json={"from": leave, **more})


def production(api):
    return api.get("/packs/production").json()["id"]


@pytest.mark.parametrize(("verdict", "cause"), [("FAIL", "failed the gate"), (None, "has no report")])
def test_not_even_an_admin_can_promote_past_the_gate(api, gated, verdict, cause):
    reply = api.post(f"/packs/{gated('a', verdict)}/promote")
    assert (reply.status_code, cause in reply.json()["detail"]) == (409, True)
    assert api.post("/packs/a/promote", json={"force": True}).status_code == 422
    assert api.get("/packs/production").status_code == 404
    assert api.get("/jobs").json()["items"] == []


def test_the_schema_refuses_a_release_without_a_passing_report(registry, gated):
    gated("a", "FAIL")
    with pytest.raises(IntegrityError), registry.write() as session:
        report = session.exec(select(Report)).one()
        session.add(Release(model="default", number=1, pack="a", report=report.id, kind="promote", actor="x"))


def test_a_report_is_stale_after_a_release(api, gated, released):
    gated("b")
    released("a")
    assert "stale" in api.post("/packs/b/promote").json()["detail"]


def test_a_report_is_stale_after_a_gate_change(api, gated):
    gated("a")
    api.put("/models/default", json={"gate": {"checks": [{"type": "anchors", "suite": "sums"}]}})
    assert "stale" in api.post("/packs/a/promote").json()["detail"]


def test_the_alias_does_not_move_without_its_event(api, registry, gated, released, monkeypatch):
    released("a", "b")
    gated("c")

    def crash(*_):
        raise RuntimeError

    monkeypatch.setattr(outbox, "emit", crash)
    for move in (lambda: api.post("/packs/c/promote"), lambda: roll_back(api, "b")):
        with pytest.raises(RuntimeError):
            move()
    assert (production(api), api.get("/models/default").json()["release"]) == ("b", 2)
    with registry.read() as session:
        assert [event.data["release"] for event in session.exec(select(Event))] == [1, 2]


def test_rollback_twice_walks_back_two_releases(api, released):
    released("a", "b", "c")
    first = roll_back(api, "c", reason="slow").json()
    assert [first[name] for name in ("number", "pack", "previous", "kind", "actor", "reason")] == [
        4,
        "b",
        "c",
        "rollback",
        "admin",
        "slow",
    ]
    assert roll_back(api, "c").status_code == 409  # a double click
    assert roll_back(api, "b").json()["pack"] == "a"
    assert "nothing to go back to" in roll_back(api, "a").json()["detail"]
    assert [job["kind"] for job in api.get("/jobs").json()["items"]] == ["recheck", "recheck"]


def test_rollback_passes_over_a_pack_that_failed_an_audit(api, gated, released):
    released("a", "b", "c")
    gated("b", "FAIL", kind="audit")
    assert roll_back(api, "c").json()["pack"] == "a"


def test_a_pack_released_again_can_be_gone_back_to(api, released):
    released("a", "b")
    roll_back(api, "b")
    released("b", "c")
    assert roll_back(api, "c").json()["pack"] == "b"


def test_rollback_goes_only_to_an_earlier_production(api, gated, released):
    released("a", "b", "c")
    assert roll_back(api, "c", to=gated("never")).status_code == 409
    assert roll_back(api, "c", to="c").status_code == 409
    assert roll_back(api, "c", to="a").json()["pack"] == "a"


def test_production_has_an_etag_and_can_be_waited_on(api, released):
    released("a", "b")
    seen = {"If-None-Match": api.get("/packs/production").headers["etag"]}
    assert api.get("/packs/production?wait=0.1", headers=seen).status_code == 304
    (later := threading.Timer(0.2, roll_back, [api, "b"])).start()
    moved = api.get("/packs/production?wait=60", headers=seen).json()
    later.join()
    assert (moved["id"], moved["release"]) == ("a", 3)


def test_lists_are_paged_newest_first(api, released):
    released("a", "b", "c")
    first = api.get("/releases?limit=2").json()
    second = api.get("/releases", params={"limit": 2, "cursor": first["next"]}).json()
    assert [release["number"] for release in first["items"] + second["items"]] == [3, 2, 1]
    assert second["next"] is None


@pytest.mark.parametrize("path", ["..%2F..%2Fadmin.token", "%2Fetc%2Fhostname", "other.json"])
def test_files_are_served_by_manifest_only(api, gated, path):
    assert api.get(f"/packs/{gated('a')}/files/config.json").text == "{}"
    assert api.get(f"/packs/a/files/{path}").status_code == 404


def test_the_candidate_is_the_newest_waiting_pack_until_its_report_lapses(api, gated, released):
    def candidate():
        return api.get("/packs/candidate").json().get("id")

    released("a")
    gated("a")
    gated("rejected", "FAIL")
    assert candidate() is None
    gated("older")
    gated("newer")
    gated("worse", "FAIL")
    assert candidate() == "newer"
    api.put("/models/default", json={"gate": {"checks": [{"type": "anchors", "suite": "sums"}]}})
    assert candidate() is None
    gated("older")
    assert candidate() == "older"
    released("b")
    assert candidate() is None
