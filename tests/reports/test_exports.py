from datetime import datetime
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from packgate.cli import screen
from packgate.data.tasks import Task
from packgate.gate import verdicts
from packgate.gate.cache import Result
from packgate.reports import exports
from packgate.schemas.checks import Anchors
from packgate.schemas.responses import Report

HOSTILE = "```\n<script>x</script> | [a](b) @someone ]]> \x1b[2J\x00 [bold]"


def report(min_rate):
    def pair(id, passes):
        new = Result(HOSTILE, [], None if passes else "wrong answer", HOSTILE, True)
        return verdicts.Pair(Task(id=id, prompt="q"), [Result("right", [], None, "", True)], [new])

    check = Anchors(type="anchors", suite="s", min_rate=min_rate)
    found = verdicts.judge(check, [pair("kept", True), pair(HOSTILE, False)], first=False)
    names = dict.fromkeys(["id", "model", "pack", "digest", "production"], "x")
    facts = {
        "verdict": found["verdict"],
        "passed": found["verdict"] == "SHIP",
        "checks": [found],
        "next": None,
    }
    empty = {"runtime": {}, "loops": {}, "holdout": {}, "notes": [], "gate_version": 1, "release": 1}
    return Report(created_at=datetime.now(), kind="gate", **names, **facts, **empty)


def test_an_output_stays_text_in_markdown_and_in_a_terminal(capsys):
    html = MarkdownIt().render(exports.markdown(report(1)))
    assert "It was rejected: it lost 1 of 2 anchors in s, and may lose none." in html
    assert ("<script>" in html, "<a " in html, html.count("<pre>")) == (False, False, 1)
    screen.report(report(1))
    shown = capsys.readouterr().out
    assert ("\x1b" in shown, "[bold]" in shown) == (False, True)


@pytest.mark.parametrize(("min_rate", "failures", "skipped"), [(1, "2", 0), (0.5, "0", 1)])
def test_junit_has_failures_only_where_the_pack_did_not_pass(min_rate, failures, skipped):
    root = ElementTree.fromstring(exports.junit(report(min_rate)))
    assert (root.get("tests"), root.get("failures"), len(root.findall(".//skipped"))) == (
        "3",
        failures,
        skipped,
    )
