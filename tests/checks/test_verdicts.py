import runpy
from pathlib import Path

import pytest
from scipy.stats import binomtest

import fakes
from fakes import pairs
from packgate import checks
from packgate.checks.anchors import Anchors
from packgate.checks.drift import Drift
from packgate.checks.regressions import Regressions
from packgate.core.errors import Invalid
from packgate.gate import gates, verdicts
from packgate.gate.holdout import Seen
from packgate.reports import summaries
from packgate.schemas.checks import GateConfig
from packgate.storage.tables import Suite

DEFAULT = gates.default_rules([Suite(name="s", holdout=1)])
REGRESSIONS = Regressions(type="regressions", suite="s")
ANCHORS = pairs(kept=5)


def verdicts_of(report):
    return report.verdict, [check["verdict"] for check in report.checks]


def other_tags(count):
    return [pair for number in range(count) for pair in pairs(kept=5, tag=f"tag{number}-")]


def test_a_pack_that_swaps_all_its_holdout_wins_for_others_fails():
    report = fakes.judged(DEFAULT, ANCHORS, pairs(lost=30, fixed=30))
    assert verdicts_of(report) == ("FAIL", ["SHIP", "WEAK_PASS", "FAIL"])


def test_a_good_pack_that_loses_2_of_30_wins_ships():
    assert fakes.judged(DEFAULT, ANCHORS, pairs(kept=28, lost=2, fixed=15, failing=15)).verdict == "SHIP"


@pytest.mark.parametrize(
    ("wins", "others", "verdict"),
    [(1, 0, "SHIP"), (2, 0, "FAIL"), (3, 19, "SHIP"), (4, 19, "FAIL"), (10, 19, "FAIL")],
)
def test_a_tag_that_is_lost_whole_fails_unless_it_is_too_small_among_so_many(wins, others, verdict):
    held_out = [*pairs(kept=100), *pairs(lost=wins, tag="safety"), *other_tags(others)]
    assert REGRESSIONS.judge(held_out, first=False)["verdict"] == verdict


def test_the_bounds_are_exact_and_corrected_for_the_tags_that_have_wins():
    held_out = [*pairs(kept=13, lost=7, tag="a"), *other_tags(3), *pairs(failing=9, tag="no wins")]
    finding = REGRESSIONS.judge(held_out, first=False)
    assert finding["low"] == pytest.approx(binomtest(7, 35, alternative="greater").proportion_ci(0.95).low)
    corrected = binomtest(7, 20, alternative="greater").proportion_ci(1 - 0.05 / 4).low
    assert finding["tags"]["a"]["low"] == pytest.approx(corrected)


@pytest.mark.parametrize("tags", [1, 20])
def test_in_a_simulation_regressions_catches_a_swap_and_spares_a_better_pack(tags):
    simulation = runpy.run_path(Path(__file__).parents[2] / "benchmarks/gate_simulation.py")

    def failed(pack, tasks):
        runs = simulation["holdouts"](pack, tasks, tags, 300)
        return sum(not simulation["passes"](REGRESSIONS, held_out) for held_out in runs) / 300

    assert failed("Swaps half its wins", 100) >= 0.9
    assert max(failed("5 points better, 5% of wins lost", tasks) for tasks in (30, 100)) < 0.02


@pytest.mark.parametrize("tasks", [90, 300])
@pytest.mark.parametrize("train", [[], pairs(failing=9)])
def test_a_pack_that_passes_nothing_fails_though_production_passes_nothing_either(train, tasks):
    report = fakes.judged(DEFAULT, train, pairs(failing=tasks))
    assert verdicts_of(report) == ("FAIL", ["UNMEASURED"] * 3)
    assert summaries.sentence(report) == "It was rejected: it passes no task."


def test_a_pack_that_passes_nothing_fails_a_gate_that_would_allow_the_drop():
    lenient = GateConfig(checks=[{"type": "floor", "suite": "s", "max_drop": 0.5}])
    assert verdicts_of(fakes.judged(lenient, held_out=pairs(lost=1, failing=9))) == ("FAIL", ["SHIP"])


def test_a_check_with_nothing_to_measure_is_left_out_of_the_verdict():
    report = fakes.judged(DEFAULT, ANCHORS, pairs(failing=90))
    assert verdicts_of(report) == ("SHIP", ["SHIP", "UNMEASURED", "UNMEASURED"])
    report = fakes.judged(DEFAULT, pairs(fixed=1), pairs(failing=300))
    assert verdicts_of(report) == ("WEAK_PASS", ["UNMEASURED"] * 3)


def test_two_scores_of_zero_do_not_meet_a_demand_for_a_gain():
    rules = GateConfig(checks=[{"type": "anchors", "suite": "s"}, {"type": "compare", "suite": "s"}])
    assert not fakes.judged(rules, ANCHORS, pairs(failing=300)).passed


@pytest.mark.parametrize(
    ("by_candidate", "by_production", "counted"),
    [
        (False, False, ["kept", "lost", "fixed", "failing"]),
        (True, False, ["lost"]),
        (True, True, ["lost"]),
        (False, True, []),
    ],
)
def test_a_remembered_answer_helps_neither_pack(by_candidate, by_production, counted):
    each = pairs(1, 1, 1, 1)
    ids = {pair.id for pair in each}
    seen = Seen(ids if by_candidate else set(), ids if by_production else set())
    assert [pair.change for pair in each if seen.counts(pair)] == counted


@pytest.mark.parametrize(
    ("against", "most", "verdict"),
    [("production", 0.1, "SHIP"), ("production", 0.05, "FAIL"), ("imported", 0.05, "UNMEASURED")],
)
def test_drift_is_bounded_where_it_could_be_measured(against, most, verdict):
    check = Drift(type="drift", max=most, against=against)
    assert check.judge({"production": {"share": 0.08}, "imported": None}, first=False)["verdict"] == verdict


@pytest.mark.parametrize("check", [{"type": "compare", "margin": -0.02}, {"type": "floor", "max_drop": 0.1}])
def test_a_bound_on_losses_with_no_task_left_is_unmeasured(check):
    (check,) = GateConfig(checks=[{"suite": "s"} | check]).checks
    finding = verdicts.judge(check, [], set(), first=False)
    assert (finding["verdict"], checks.measured(finding)) == ("UNMEASURED", "no task to measure")


@pytest.mark.parametrize("check", [{"type": "compare"}, {"type": "floor", "min": 0.5}])
def test_a_demand_is_not_met_by_having_no_task_unless_its_tasks_were_waived(check):
    (check,) = GateConfig(checks=[{"suite": "s"} | check]).checks
    with pytest.raises(Invalid, match="no task to measure"):
        verdicts.judge(check, [], set(), first=False)
    assert verdicts.judge(check, pairs(lost=1), {"t0"}, first=False)["verdict"] == "UNMEASURED"


def test_a_waived_task_is_left_out_only_where_it_is_lost():
    finding = verdicts.judge(DEFAULT.checks[0], pairs(kept=1, lost=2), {"t0", "t1"}, first=False)
    assert (finding["verdict"], finding["kept"], finding["lost"]) == ("FAIL", ["t0"], ["t2"])


@pytest.mark.parametrize(("lost", "verdict"), [(10, "SHIP"), (11, "FAIL")])
def test_anchors_that_were_not_asked_are_taken_as_kept(lost, verdict):
    check = Anchors(type="anchors", suite="s", min_rate=0.9)
    assert check.judge(pairs(lost=lost), first=False, unasked=100 - lost)["verdict"] == verdict
