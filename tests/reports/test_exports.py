import json
import re
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

import fakes
from packgate.cli import screen
from packgate.reports import exports, summaries
from packgate.schemas.checks import GateConfig
from packgate.schemas.responses import Pack, Report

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


def forms(report, terminal):
    """Each as its words, with no markup. The model card is last."""
    texts = [exports.markdown(report), exports.junit(report), terminal(report), card(report)]
    return [" ".join(re.sub("[|`│]", " ", text).split()) for text in texts]


def test_every_form_says_what_was_waived_and_by_whom(terminal):
    waived = {
        "suite": "s",
        "split": "train",
        "result": fakes.pairs(lost=1, tag="gone")[0].result,
        "actor": "ops",
    }
    report = fakes.judged(
        gate({"type": "anchors"}), fakes.pairs(kept=1), waived=[waived | {"reason": "Old."}]
    )
    for words in forms(report, terminal):
        assert "It passed every check, apart from 1 lost task that ops waived." in words
        assert ("gone0" in words, "Old." in words) == (True, True)

    report.waived[0] |= {"actor": HOSTILE, "reason": HOSTILE}
    assert "<script>" not in MarkdownIt().enable("table").render(card(report))


def test_every_form_starts_by_saying_that_a_report_is_partial(terminal):
    report = lost_anchor(1)
    report.partial = True
    report.checks[0] |= {"unasked": 98, "anchors": 100, "required": 100}
    for words in forms(report, terminal):
        assert words.index("This report is partial") < words.index(
            "It was rejected: it lost at least 1 of 100"
        )
        assert ("lost 1 of the first 2 of 100 anchors" in words, "Holdout:" in words) == (True, False)


def test_reasoning_is_shown_apart_from_the_answer(terminal):
    (lost,) = fakes.pairs(lost=1)
    lost = replace(lost, candidate=[fakes.answer(False, "Refund") | {"reasoning": "Perhaps billing"}])
    markdown, junit, shown, on_card = forms(fakes.judged(gate({"type": "anchors"}), [lost]), terminal)
    for words in (markdown, junit):
        assert "Candidate's reasoning: Perhaps billing Candidate (wrong answer): Refund" in words
    assert ("its reasoning Perhaps billing" in shown, "Perhaps" in on_card) == (True, False)


@pytest.mark.parametrize(
    ("runtime", "said"),
    [
        ({"path": "padded", "path_reason": "It has sinks."}, "on the path padded . It has sinks."),
        ({"runner": "gguf", "engine": "llama-server", "engine_version": "b1"}, "llama-server b1 , through"),
    ],
)
def test_every_form_says_what_computed_the_answers(runtime, said, terminal):
    report = lost_anchor(1)
    report.runtime |= runtime
    assert [said in words for words in forms(report, terminal)] == [True] * 4


def test_a_variants_report_names_it_and_shows_both_comparisons(terminal):
    rules = gate({"type": "anchors"})
    report = fakes.judged(rules, fakes.pairs(kept=3))
    second = fakes.judged(rules, fakes.pairs(kept=3, lost=1), fakes.pairs(lost=2))
    report.variant = {
        "name": "q4",
        "of": "whole",
        "served": "q",
        "checks": second.checks,
        "holdout": second.holdout,
    }
    report.verdict, report.passed = "FAIL", False
    for words in forms(report, terminal):
        assert "It was rejected: against production's q4, it lost 1 of 4 anchors" in words
        assert "It is the variant q4 of whole" in words
        assert "on the holdout it won 0 and lost 2 of 2 tasks" in words
        assert ("kept 3 of 3" in words, "kept 3 of 4" in words) == (True, True)


def test_both_drifts_come_with_their_most_changed_answers(terminal):
    report = lost_tag("safety", "since production")
    changed = [{"prompt": "Why?", "before": "since the import", "after": "", "share": 1}]
    report.drift["imported"] = DISTANCE | {"pack": "root", "share": 0.5, "most_changed": changed}
    for words in forms(report, terminal)[:3]:
        assert "12.5% of production's tokens, and changes 50.0% of the imported model's" in words
        assert ("since production" in words, "since the import" in words) == (True, True)


def test_markdown_fits_in_a_comment_and_leaves_no_fence_open():
    long = fakes.answer(False, "x" * 5000) | {"reasoning": "y" * 5000, "detail": "z" * 5000}
    lost = [
        replace(pair, production=[long | {"passed": True}], candidate=[long]) for pair in fakes.pairs(lost=20)
    ]
    text = exports.markdown(fakes.judged(gate({"type": "anchors"}), lost, notes=["note " * 4000]))
    assert (len(text) < 65_536, text.count("```") % 2, "The rest is too long" in text) == (True, 0, True)


STORED = [
    json.loads(line) for line in Path(__file__).with_name("stored_by_0.1.0.jsonl").read_text().splitlines()
]


@pytest.mark.parametrize("stored", STORED, ids=[stored["name"] for stored in STORED])
def test_a_report_of_the_first_release_opens_whole_in_every_form(stored, terminal):
    row = {"id": "r", "model": "m", "pack": "p", "gate_version": 1, "release": 1, "created_at": 0}
    row |= {"kind": stored["kind"], "verdict": stored["verdict"], "passed": stored["verdict"] != "FAIL"}
    report = Report(**row, **stored["findings"])
    assert report.model_dump(mode="json", include=set(stored["findings"])) == stored["findings"]
    assert [summaries.sentence(report) in words for words in forms(report, terminal)] == [True] * 4
