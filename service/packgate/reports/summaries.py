"""A report in words. The terminal, the pages, Markdown and JUnit all say it this way."""

import re

from packgate import checks
from packgate.checks.drift import share_in_words
from packgate.checks.pairs import Answer, TaskResult, change_of
from packgate.gate import verdicts
from packgate.schemas.responses import Report
from packgate.schemas.responses.reports import Tally

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """A model's output, or a user's text, cannot move a cursor, set a colour or spoil an XML file."""
    return _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def headline(report: Report) -> str | None:
    """What every form of a report starts with. A recheck has no holdout."""
    if report.kind == "recheck":
        return None
    if not report.holdout["tasks"]:
        return "Holdout: no task was measured."
    return f"Holdout: {tally(report, report.holdout)}."


def tally(report: Report, counts: Tally) -> str:
    if report.production is None:
        return "passes {passed} of {tasks} tasks".format_map(counts)
    return "won {won} and lost {lost} of {tasks} tasks, and passes {passed}".format_map(counts)


def sentence(report: Report) -> str:
    passes_nothing = report.kind == "gate" and verdicts.passes_nothing(report.checks, report.holdout)
    if report.verdict == "BASELINE" and passes_nothing:
        return "It is the model's first pack, and it passes no task."
    if report.verdict == "BASELINE":
        return "It is the model's first pack, and what it passes are now the anchors."
    if report.verdict == "SHIP":
        unmeasured = any(check["verdict"] == "UNMEASURED" for check in report.checks)
        return (
            "It passed every check that had something to measure." if unmeasured else "It passed every check."
        )

    deciding = [check for check in report.checks if check["verdict"] == report.verdict]
    if deciding:
        why = checks.cause(deciding[0])
    else:
        why = "it passes no task" if report.verdict == "FAIL" else "no check had anything to measure"
    if report.passed:
        return f"It passed narrowly: {why}."
    return f"It was rejected: {why}." if report.kind == "gate" else f"It failed: {why}."


def drift(report: Report) -> str | None:
    production, imported = report.drift["production"], report.drift["imported"]
    shares = []
    if production:
        shares.append(share_in_words(production["share"], "production"))
    if imported:
        shares.append(share_in_words(imported["share"], "imported"))
    return f"Drift: on general prompts it {', and '.join(shares)}." if shares else None


def lost_tasks(report: Report) -> list[tuple[str, TaskResult]]:
    """Each with its suite: the lost anchors, and then the lost holdout wins."""
    lost = {}
    for kind in ("anchors", "regressions"):
        for check in report.checks:
            if check["type"] == kind and check["suite"]:
                own = [result for result in check["results"] if change_of(result) == "lost"]
                lost.update({(check["suite"], result["id"]): result for result in own})
    return [(suite, result) for (suite, _), result in lost.items()]


def output(answer: Answer | None) -> str:
    return answer["output"].strip() if answer else ""


def why_it_fails(answer: Answer) -> str:
    return f"{answer['reason']}: {answer['detail']}" if answer["detail"] else str(answer["reason"])
