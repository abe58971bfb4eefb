import fakes
from packgate.reports import history
from packgate.schemas.checks import GateConfig

RULES = GateConfig(
    checks=[{"type": "anchors", "suite": "s"}, {"type": "compare", "suite": "s", "margin": -0.02}]
)


def outline(train, held_out=(), **found):
    return history.outline(fakes.judged(RULES, train, held_out, **found))


def test_a_report_has_a_score_for_each_check_that_measured_one_unless_it_is_partial():
    train, held_out = fakes.pairs(kept=2, lost=1, fixed=1), fakes.pairs(kept=1, failing=1)
    assert outline(train, held_out).scores == {"s train, passed": 0.75, "s holdout, pass@1": 0.5}
    assert outline(train).scores == {"s train, passed": 0.75}
    assert outline(train, partial=True).scores == {}


def test_the_anchors_that_are_lost_most_often_come_first():
    found = history.fragile([outline(fakes.pairs(kept=kept, lost=4 - kept, fixed=1)) for kept in (2, 3, 4)])
    assert (found.anchors, found.losses) == (4, [(("s", "t3"), 2), (("s", "t2"), 1)])


def test_a_waived_anchor_is_still_a_loss_in_the_scores():
    kept, lost = fakes.pairs(kept=1, lost=1)
    waived = {"suite": "s", "split": "train", "result": lost.result, "actor": "ops", "reason": "Old."}
    found = outline([kept], waived=[waived])
    assert (found.scores, found.production_scores) == ({"s train, passed": 0.5}, {"s train, passed": 1})
    assert history.score_names(RULES) == ["s train, passed", "s holdout, pass@1"]
