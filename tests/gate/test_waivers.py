import pytest

import fakes
from packgate.checks.anchors import Anchors
from packgate.gate import gates, waivers
from packgate.packs import packs

WAIVER = {"tasks": ["t1"], "reason": "The old answer is out of date."}


@pytest.fixture
def rejected(released, gated, registry):
    """Makes a pack that keeps t0, and loses t1 and t2, in each of these suites."""
    released("old")

    def rejected(id, suites=("sums",)):
        pairs = fakes.pairs(kept=1, lost=2)
        checks = [Anchors(type="anchors", suite=name).judge(pairs, first=False) for name in suites]
        gated(id, verdict=None)
        with registry.write() as session:
            model, pack = gates.get_model(session, "default"), packs.get(session, id)
            when = (model.gate_version, model.release)
            session.add(fakes.report(registry.store, pack, "FAIL", *when, checks=checks))
        return id

    return rejected


@pytest.fixture
def in_force(registry):
    def in_force(id):
        with registry.read() as session:
            gate, release = gates.current(session, "default"), gates.get_model(session, "default").release
            found = waivers.in_force(session, gate, packs.get(session, id), release)
        return [(waiver["suite"], task) for waiver in found for task in waiver["tasks"]]

    return in_force


def version(api):
    return api.get("/models/default").json()["gate_version"]


def test_a_waiver_is_a_recorded_gate_version_for_one_pack_and_promotes_nothing(api, rejected, in_force):
    new, other = rejected("new"), rejected("other")
    job = api.post(f"/packs/{new}/waivers", json=WAIVER).json()

    assert (job["kind"], job["pack"], version(api)) == ("gate", new, 2)
    assert (in_force(new), in_force(other)) == ([("sums", "t1")], [])
    change = next(one for one in api.get("/changes").json()["items"] if one["action"] == "gate.waived")
    assert change["detail"] == {"version": 2, "pack": new, "suite": "sums"} | WAIVER
    assert api.post(f"/packs/{new}/promote").status_code == 409


def test_waivers_add_up_and_the_same_one_twice_is_one(api, rejected, in_force):
    new, other = rejected("new"), rejected("other")
    for id, task in ((new, "t1"), (new, "t1"), (other, "t1"), (new, "t2")):
        assert api.post(f"/packs/{id}/waivers", json=WAIVER | {"tasks": [task]}).status_code == 202
    assert (in_force(new), version(api)) == ([("sums", "t1"), ("sums", "t2")], 4)


def test_only_an_admin_waives_or_withdraws(api, rejected):
    token = api.post("/tokens", json={"name": "ci", "scopes": ["read", "submit", "release"]}).json()["token"]
    path, headers = f"/packs/{rejected('new')}/waivers", {"Authorization": f"Bearer {token}"}
    assert api.post(path, json=WAIVER, headers=headers).status_code == 403
    assert api.delete(path, headers=headers).status_code == 403


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"tasks": ["t1", "t0"]}, "no lost task 't0'"),
        ({"suite": "other"}, "no lost task 't1' in 'other'"),
        ({"reason": "  "}, "reason"),
        ({"tasks": []}, "tasks"),
    ],
)
def test_only_lost_tasks_are_waived_and_with_a_reason(api, rejected, change, said):
    refusal = api.post(f"/packs/{rejected('new')}/waivers", json=WAIVER | change)
    assert (refusal.status_code, said in refusal.json()["detail"], version(api)) == (422, True, 1)


def test_an_id_that_two_suites_have_lost_needs_its_suite(api, rejected, in_force):
    path = f"/packs/{rejected('new', ['sums', 'more'])}/waivers"
    assert "sums and more each have" in api.post(path, json=WAIVER).json()["detail"]
    api.post(path, json=WAIVER | {"suite": "more"})
    assert in_force("new") == [("more", "t1")]


@pytest.mark.parametrize("change", ["release", "rollback", "suite"])
def test_a_waiver_lapses_with_its_release_or_gate(api, rejected, released, upload, in_force, change):
    path = f"/packs/{rejected('new')}/waivers"
    api.post(path, json=WAIVER)
    if change == "suite":
        upload(b"prompt,reference\n3+3,6", append=True)
    else:
        released("newer")
    if change == "rollback":
        api.post("/packs/production/rollback", json={"from": "newer"})
    assert in_force("new") == []
    assert "stale" in api.post(path, json=WAIVER).json()["detail"]


def test_a_pack_with_no_rejection_has_nothing_to_waive(api, gated):
    for id, verdict, said in (("good", "SHIP", "needs no waiver"), ("new", None, "has no report")):
        refusal = api.post(f"/packs/{gated(id, verdict)}/waivers", json=WAIVER)
        assert (refusal.status_code, said in refusal.json()["detail"]) == (409, True)


def test_withdrawing_ends_the_report_that_relied_on_the_waiver(api, rejected, gated, in_force):
    path = f"/packs/{rejected('new')}/waivers"
    api.post(path, json=WAIVER)
    gated("new")
    assert [api.delete(path).status_code for _ in range(2)] == [204, 404]
    assert in_force("new") == []
    assert "stale" in api.post("/packs/new/promote").json()["detail"]
