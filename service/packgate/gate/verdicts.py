"""From the checks' findings, a report's verdict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from packgate.checks import Finding
from packgate.checks.base import CheckVerdict, Verdict
from packgate.checks.pairs import Answer, TaskResult
from packgate.schemas.responses.reports import Findings, Tally

_WORST_FIRST: list[Verdict] = ["FAIL", "WEAK_PASS", "SHIP", "BASELINE"]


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
    passes_a_task = any(_samples_passed(result["candidate"]) for result in _results(findings))
    return not (has_a_score or passes_a_task or holdout["passed"])


def has_gained(report: Findings) -> bool:
    """Whether the pack passes any task that production fails."""
    return report.holdout["won"] > 0 or any(
        _samples_passed(result["candidate"]) > _samples_passed(result["production"])
        for result in _results(report.checks)
    )


def gained(report: Mapping[str, Any]) -> bool:
    return has_gained(Findings.model_construct(**report))


def _results(findings: Sequence[Finding]) -> Iterator[TaskResult]:
    for finding in findings:
        yield from finding["results"]


def _samples_passed(answer: Answer | None) -> int:
    return answer.get("samples_passed", int(answer["passed"])) if answer else 0
