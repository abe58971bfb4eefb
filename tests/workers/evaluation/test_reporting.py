"""Reports on variants, and through a runner. The real engine answers, in this process."""

import sys
from pathlib import Path

import pytest

import tiny
from packgate.gate import gates, waivers
from packgate.packs import packs
from packgate.reports import summaries
from packgate_workers.evaluation import reporting
from packgate_workers.evaluation.reporting import Trial

pytestmark = pytest.mark.embedded

ANCHORS = {"type": "anchors", "suite": "words"}
FAKE_RUNNER = [sys.executable, "-IS", str(Path(__file__).parents[2] / "fake_runner.py"), "works"]


@pytest.fixture
def gate(api, upload):
    upload(("words.jsonl", tiny.jsonl(tiny.tasks(range(18), [18]))), name="words", grader="exact")

    def gate(*checks, **rules):
        assert api.put("/models/default", json={"gate": {"checks": checks, **rules}}).is_success

    return gate


@pytest.fixture
def stored(attempt, packed, knowing):
    def stored(knows, of=None):
        """A pack, or its variant q4, whose limit of tokens gives it a digest of its own."""
        pack = packed(knowing(knows), of and of.id, max_new_tokens=5 if of else 4)
        pack.variant, pack.trained_on = of and "q4", attempt.store.put(b"[]")
        with attempt.write() as (session, _):
            session.add(pack)
        return pack

    return stored


@pytest.fixture
def report(attempt):
    def report(candidate, production, served=None):
        with attempt.read() as session:
            gate = gates.current(session, "default")
        row = reporting.report(attempt, Trial("gate", candidate, production, gate, 0, served))
        with attempt.write() as (session, _):
            session.add(row)
        return packs.whole(attempt.store, row)

    return report


def test_a_variant_meets_its_pack_and_productions_variant_under_its_packs_waiver(
    attempt, gate, stored, report
):
    gate(ANCHORS)
    production, pack = stored(range(19)), stored(range(17))
    served, good, bad = stored(range(19), production), stored(range(17), pack), stored([*range(7), 20], pack)
    found = report(good, pack, served)
    assert (found.verdict, found.checks[0]["verdict"], found.variant["checks"][0]["lost"]) == (
        "FAIL",
        "SHIP",
        ["t17"],
    )

    rejection = report(pack, production)
    with attempt.write() as (session, _):
        waivers.grant(session, rejection, ["t17"], None, "Retired.", "ops")
    found = report(good, pack, served)
    assert (found.verdict, found.production, found.variant["served"]) == ("SHIP", pack.id, served.id)
    assert ([one["result"]["id"] for one in found.waived], found.variant["holdout"]["lost"]) == (["t17"], 1)
    found = report(bad, pack, served)
    assert (found.verdict, len(found.checks[0]["lost"]), found.next) == ("FAIL", 10, None)


def test_a_variant_need_not_beat_its_own_pack(gate, stored, report):
    gate(ANCHORS, {"type": "compare", "suite": "words", "margin": 0.01})
    pack = stored(range(19))
    found = report(stored(range(19), pack), pack)
    assert (found.verdict, found.passed, found.holdout["candidates_tried"]) == ("WEAK_PASS", True, 0)


@pytest.mark.parametrize("drift", [[], [{"type": "drift", "max": 0.9}]])
def test_both_packs_answer_through_the_gates_runner_and_the_report_names_it(
    attempt, gate, stored, report, drift
):
    command = [*FAKE_RUNNER, "{model}", "{host}", "{port}"]
    attempt.registry.settings.runners["echo"] = {"command": command, "version": ["echo", "1.0"]}
    gate(ANCHORS, *drift, runner="echo")
    found = report(stored(range(17)), stored(range(19)))

    assert (found.runtime["runner"], found.runtime["engine_version"]) == ("echo", "1.0")
    assert len(found.checks[0]["failing"]) == 18  # in packgate's own engine, both would pass most
    assert (found.drift["production"] is not None) == bool(drift)
    assert ("Drift was not measured" in summaries.drift(found)) != bool(drift)
