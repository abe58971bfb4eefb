"""From the pairs of answers each check's finding, and from the findings a report's verdict."""

from collections.abc import Iterator, Sequence, Set

from packgate.checks import Finding, OnSuite
from packgate.checks.base import CheckVerdict, Verdict
from packgate.checks.pairs import Pair, TaskResult, is_loss, samples_passed
from packgate.core.errors import Invalid
from packgate.schemas.responses.reports import Findings, Tally

_WORST_FIRST: list[Verdict] = ["FAIL", "WEAK_PASS", "SHIP", "BASELINE"]


def judge(check: OnSuite, pairs: Sequence[Pair], waived: Set[str], *, first: bool) -> Finding:
    """A waived task is left out where it is lost. A demand is never met by there being no task."""
    counted = [pair for pair in pairs if not (pair.id in waived and is_loss(pair.result))]
    finding = check.judge(counted, first=first)
    if finding["verdict"] == "UNMEASURED" and check.must_be_measured and len(counted) == len(pairs):
        raise Invalid(
            f"The {check.type} check on {check.suite!r} has no task to measure, "
            "among those that neither pack was trained on. Add new holdout tasks."
        )
    return finding


def worst(findings: Sequence[Finding]) -> Verdict:
    """Of the checks that measured something. If none did, that is too little evidence for SHIP."""
    found = {finding["verdict"] for finding in findings}
    return next((verdict for verdict in _WORST_FIRST if verdict in found), "WEAK_PASS")


def of_gate(findings: Sequence[Finding], holdout: Tally, *, first: bool) -> Verdict:
    """Whatever the checks allow, a pack that passes nothing never replaces production."""
    if passes_nothing(findings, holdout) and not first:
        return "FAIL"
    return worst(findings)


def passes(verdict: CheckVerdict, accept: Verdict) -> bool:
    return verdict == "UNMEASURED" or _WORST_FIRST.index(verdict) >= _WORST_FIRST.index(accept)


def passes_nothing(findings: Sequence[Finding], holdout: Tally) -> bool:
    # A critic scores by its verdicts too, whatever the fixer then writes.
    has_a_score = any(finding.get("candidate") for finding in findings)
    passes_a_task = any(samples_passed(result["candidate"]) for _, result in results(findings))
    return not (has_a_score or passes_a_task or holdout["passed"])


def has_gained(report: Findings) -> bool:
    """Whether the pack passes any task that production fails."""
    return report.holdout["won"] > 0 or any(
        samples_passed(result["candidate"]) > samples_passed(result["production"])
        for _, result in results(report.checks)
    )


def results(findings: Sequence[Finding]) -> Iterator[tuple[str, TaskResult]]:
    """Each with its suite, once for each check that read it."""
    for finding in findings:
        if suite := finding["suite"]:
            yield from ((suite, result) for result in finding["results"])


def losses(findings: Sequence[Finding]) -> dict[tuple[str, str], TaskResult]:
    """By suite and id, each task that a check counted against the pack. Anchors come first."""
    anchors_first = sorted(findings, key=lambda finding: finding["type"] != "anchors")
    lost: dict[tuple[str, str], TaskResult] = {}
    for suite, result in results(anchors_first):
        if is_loss(result):
            lost.setdefault((suite, result["id"]), result)
    return lost
