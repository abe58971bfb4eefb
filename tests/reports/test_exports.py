from dataclasses import replace
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import fakes
from packgate.cli import screen
from packgate.reports import exports
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses import Pack

HOSTILE = "```\n<script>x</script> | [a](b) @someone ]]> \x1b[2J\x00 [bold]"
DISTANCE = {"pack": "old", "share": 0.125, "prompts": 40, "tokens": 800}


def gate(*checks):
    return GateConfig(checks=[{"suite": "s"} | check for check in checks])


def lost_anchor(min_rate):
    kept, lost = fakes.pairs(kept=1, lost=1)
    lost = replace(lost, id=HOSTILE, candidate=[fakes.answer(False, HOSTILE) | {"detail": HOSTILE}])
    return fakes.judged(gate({"type": "anchors", "min_rate": min_rate}), [kept, lost])


def lost_tag(tag, text="an answer"):
    held_out = [*fakes.pairs(kept=50, fixed=30), *fakes.pairs(lost=10, tag=tag)]
    changed = [{"prompt": "Why?", "before": text, "after": text, "share": 1}]
    drift = {"production": DISTANCE | {"most_changed": changed}, "imported": None}
    return fakes.judged(gate({"type": "regressions"}), held_out=held_out, drift=drift)


def card(report):
    return exports.model_card(Pack.model_construct(model="m"), report)


@pytest.fixture
def terminal(capsys):
    def terminal(report):
        screen.report(report)
        return capsys.readouterr().out

    return terminal


@pytest.mark.parametrize("report", [lost_anchor(1), lost_tag(HOSTILE, HOSTILE)], ids=["output", "tag"])
def test_users_text_stays_text_in_every_form(report, terminal):
    html = MarkdownIt().enable("table").render(exports.markdown(report))
    assert ("<script>" in html, "<a " in html, "&lt;script&gt;" in html) == (False, False, True)
    assert "@someone" not in "".join(part.rpartition("</code>")[2] for part in html.split("<code"))
    for text in (exports.markdown(report), card(report), exports.junit(report), terminal(report)):
        assert ("\x1b" in text, "\x00" in text) == (False, False)
    assert "[bold]" in terminal(report)
    assert ElementTree.fromstring(exports.junit(report)).get("failures") != "0"


def test_every_form_leads_with_the_holdouts_wins_and_losses_and_gives_them_per_tag(terminal):
    report = lost_tag("safety")
    for text in (exports.markdown(report), card(report), exports.junit(report), terminal(report)):
        words = " ".join(text.replace("|", "").replace("`", "").split())
        assert words.index("Holdout: won 30 and lost 10 of 90 tasks") < words.index("It was rejected")
        assert "safety 0 10 0 10" in words
        assert "it lost 10 of the 10 holdout tasks that production passes in s with the tag safety" in words
        assert "changes 12.5% of production's tokens" in words
    fields = list(report.model_dump())
    assert fields.index("holdout") < fields.index("checks")


def test_a_model_card_quotes_no_task_and_no_output():
    report = lost_tag("safety")
    for quoted in ("safety0", "wrong answer", "an answer"):
        assert (quoted in exports.markdown(report), quoted in card(report)) == (True, False)


@pytest.mark.parametrize(("min_rate", "failures", "skipped"), [(1, "2", 0), (0.5, "0", 1)])
def test_junit_has_failures_only_where_the_pack_did_not_pass(min_rate, failures, skipped):
    root = ElementTree.fromstring(exports.junit(lost_anchor(min_rate)))
    assert (root.get("tests"), root.get("failures")) == ("4", failures)
    assert len(root.findall(".//skipped")) == skipped


def test_junit_fails_a_pack_that_passes_nothing_though_no_check_does():
    report = fakes.judged(gate({"type": "anchors"}), fakes.pairs(failing=3))
    (failure,) = ElementTree.fromstring(exports.junit(report)).iter("failure")
    assert failure.get("message") == "It was rejected: it passes no task."
