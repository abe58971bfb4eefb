"""Passing packs that must wait for a person."""

from datetime import timedelta

import pytest
from sqlmodel import select

from packgate.jobs import audits
from packgate.server.dispatcher import Dispatcher
from packgate.storage.tables import Event
from receiver import eventually

AUDITED = {"checks": [{"type": "anchors", "suite": "sums", "when": when} for when in ("before", "after")]}


def roll_back(api, leave, **more):
    return api.post("/packs/production/rollback", json={"from": leave, **more}).json()


def test_an_adapter_on_rolled_back_weights_waits_for_a_person(api, push, claim, finish):
    push("a")
    push("b", parent="a")
    queued = api.post("/packs", json={"source": "some/adapter"}).json()["id"]
    roll_back(api, "b")
    job = finish(claim(queued), pack="c", parent="b")
    assert (job["verdict"], job["promoted"], "of b, which was rolled back" in job["note"]) == (
        "SHIP",
        False,
        True,
    )
    assert not push("grandchild", parent="c")["promoted"]

    assert api.post("/packs/c/promote").is_success
    assert push("d", parent="c")["promoted"]


def test_rolled_back_weights_do_not_return_under_other_decoding(api, push):
    push("a")
    push("b")
    roll_back(api, "b")
    assert [push("b2", weights="b")["promoted"], push("a2", weights="a")["promoted"]] == [False, True]


def test_a_rollback_of_decoding_alone_leaves_the_weights_trusted(api, push):
    push("a")
    push("a2", weights="a")
    roll_back(api, "a2")
    assert push("b", parent="a")["promoted"]


def test_a_rollback_over_two_releases_undoes_both(api, push):
    for id in "abc":
        push(id)
    roll_back(api, "c", to="a")
    assert not push("d", parent="b")["promoted"]


def test_another_model_cannot_build_on_a_rolled_back_pack_unasked(api, push):
    push("a")
    push("b")
    roll_back(api, "b")
    api.put("/models/other", json={"suites": ["sums"]})
    assert not push("c", model="other", parent="b")["promoted"]


def queued_audit(api):
    return next(
        (job["id"] for job in api.get("/jobs?status=queued").json()["items"] if job["kind"] == "audit"), None
    )


@pytest.fixture
def errored(api, push, claim, finish):
    push("a")
    api.put("/models/default", json={"gate": AUDITED})
    push("b")
    return finish(claim(queued_audit(api)), verdict=None)


def test_an_audit_that_errors_is_announced_holds_promotions_and_is_tried_again(
    api, registry, errored, push, claim, finish, monkeypatch
):
    with registry.read() as session:
        announced = session.exec(select(Event).filter_by(type="pack.unaudited")).one().data
        assert audits.due_again(session) == []
    assert (announced["pack"], announced["error"]) == ("b", "The judge refuses its key.")
    held = push("c")
    assert (held["promoted"], errored["id"] in held["note"]) == (False, True)

    monkeypatch.setattr(audits, "FIRST_PAUSE", timedelta(0))
    with Dispatcher(registry).running():
        again = eventually(lambda: queued_audit(api))
    assert finish(claim(again))["verdict"] == "SHIP"
    assert push("d")["promoted"]
    assert roll_back(api, "d")["pack"] == "b"


def test_a_rollback_passes_over_a_pack_whose_audit_errored(api, errored, push):
    push("c")
    api.post("/packs/c/promote")
    assert roll_back(api, "c")["pack"] == "a"


def test_a_mended_gate_ends_the_pause_and_its_audit_can_roll_back(api, registry, errored, claim, finish):
    api.put("/models/default", json={"gate": AUDITED | {"accept": "WEAK_PASS"}})
    with registry.write() as session:
        audits.retry_due(session)
    finish(claim(queued_audit(api)), "FAIL")
    assert api.get("/packs/production").json()["id"] == "a"


def test_a_gate_with_no_audit_holds_nothing(api, errored, push):
    api.put("/models/default", json={"suites": ["sums"]})
    assert push("c")["promoted"]
