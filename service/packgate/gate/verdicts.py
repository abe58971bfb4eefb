"""Results in, verdicts out. Nothing here reads or writes anything."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from statistics import fmean
from typing import Any

from packgate.core.errors import Invalid
from packgate.data.tasks import Task
from packgate.gate import stats
from packgate.gate.cache import Result
from packgate.schemas.checks import Anchors, Check, Compare, Floor, MetricCheck, Verdict

Finding = dict[str, Any]
_WORST_FIRST: list[Verdict] = ["FAIL", "WEAK_PASS", "SHIP", "BASELINE"]


@dataclass(frozen=True)
class Pair:
    """Both packs' samples on one task. Before a model's first release, production has none."""

    task: Task
    production: list[Result]
    candidate: list[Result]

    @property
    def change(self) -> str:
        was, now = bool(self.production) and self.production[0].passed, self.candidate[0].passed
        return ("kept" if now else "lost") if was else ("fixed" if now else "failing")


def judge(check: Check, pairs: Sequence[Pair], *, first: bool) -> Finding:
    if not isinstance(check, Anchors) and check.metric.startswith("recall:"):
        pairs = [pair for pair in pairs if pair.task.label == check.metric.removeprefix("recall:")]
    if isinstance(check, Anchors):
        finding = _anchors(check, pairs)
    elif not pairs:
        raise Invalid(
            f"The {check.type} check on {check.suite!r} has no task to measure {check.metric} on, "
            "among those that neither pack was trained on. Add new holdout tasks."
        )
    elif isinstance(check, Compare):
        finding = _compare(check, pairs, first)
    else:
        finding = _floor(check, pairs, first)
    if first and finding["verdict"] != "FAIL":
        finding["verdict"] = "BASELINE"
    return check.model_dump() | finding | {"results": [shown(pair) for pair in pairs]}


def worst(findings: Sequence[Finding]) -> Verdict:
    found: list[Verdict] = [finding["verdict"] for finding in findings]
    return min(found, key=_WORST_FIRST.index)


def overall(findings: Sequence[Finding], *, first: bool) -> Verdict:
    if any(
        finding["type"] != "anchors" or finding["results" if first else "anchors"] for finding in findings
    ):
        return worst(findings)
    if any(finding["fixed"] for finding in findings):
        return "WEAK_PASS"  # there was nothing to lose, which is too little evidence
    raise Invalid(
        "Nothing was measured: the gate has only `anchors` checks, and neither pack passes a train task. "
        "Add holdout tasks, or a `floor`."
    )


def passes(verdict: Verdict, accept: Verdict) -> bool:
    return _WORST_FIRST.index(verdict) >= _WORST_FIRST.index(accept)


def gained(report: dict[str, Any]) -> bool:
    """Whether the pack passes any task that production fails."""
    shown = (result for finding in report["checks"] for result in finding["results"])
    return bool(report["holdout"]["won"]) or any(
        _count(task["candidate"]) > _count(task["production"]) for task in shown
    )


def _count(side: Finding | None) -> int:
    return int(side.get("samples_passed") or side["passed"]) if side else 0


def ids(pairs: Sequence[Pair], change: str) -> list[str]:
    return [pair.task.id for pair in pairs if pair.change == change]


def _anchors(check: Anchors, pairs: Sequence[Pair]) -> Finding:
    def changes(some: Sequence[Pair]) -> dict[str, list[str]]:
        return {change: ids(some, change) for change in ("kept", "lost", "fixed", "failing")}

    tagged = defaultdict(list)
    for pair in pairs:
        for tag in pair.task.tags:
            tagged[tag].append(pair)
    found = changes(pairs)
    anchors = len(found["kept"]) + len(found["lost"])
    required = math.ceil(Fraction(str(check.min_rate)) * anchors)
    return {
        "verdict": "SHIP" if len(found["kept"]) >= required else "FAIL",
        "anchors": anchors,
        "required": required,
        **found,
        "tags": {tag: changes(some) for tag, some in tagged.items()},
    }


def _score(check: MetricCheck, task: Task, samples: Sequence[Result]) -> float:
    if check.k:
        return stats.pass_at_k(len(samples), sum(sample.passed for sample in samples), check.k)
    return _share_right(task, samples)


def _share_right(task: Task, samples: Sequence[Result]) -> float:
    return fmean(one.passed if one.critique is None else one.concluded == task.label for one in samples)


def _verdict_metrics(answers: Sequence[tuple[Task, Sequence[Result]]]) -> dict[str, float]:
    by_label = defaultdict(list)
    for task, samples in answers:
        by_label[task.label].append(_share_right(task, samples))
    recalls = {f"recall:{label}": fmean(shares) for label, shares in by_label.items()}
    accuracy = fmean(share for shares in by_label.values() for share in shares)
    return {"accuracy": accuracy, **recalls, "lowest_recall": min(recalls.values())}


def _scores(check: MetricCheck, pairs: Sequence[Pair], first: bool) -> Finding:
    found: Finding = {"tasks": len(pairs), "production": None}
    for side in ["candidate"] if first else ["candidate", "production"]:
        answers = [(pair.task, getattr(pair, side)) for pair in pairs]
        metrics = _verdict_metrics(answers) if all(pair.task.label for pair in pairs) else {}
        found[side] = (
            fmean(_score(check, *answer) for answer in answers) if check.k else metrics[check.metric]
        )
        if metrics:
            found.setdefault("verdicts", {})[side] = metrics
    return found


def _compare(check: Compare, pairs: Sequence[Pair], first: bool) -> Finding:
    if first:
        return {"verdict": "BASELINE", **_scores(check, pairs, first)}
    groups = defaultdict(list)
    for pair in pairs:
        # Copies of one prompt are one piece of evidence.
        group = pair.task.group or pair.task.fingerprint
        groups[group].append(
            _score(check, pair.task, pair.candidate) - _score(check, pair.task, pair.production)
        )
    return _scores(check, pairs, first) | asdict(stats.compare(list(groups.values()), check.margin))


def _floor(check: Floor, pairs: Sequence[Pair], first: bool) -> Finding:
    scores = _scores(check, pairs, first)
    bounds = [check.min or 0.0]
    if check.max_drop is not None and not first:
        bounds.append(scores["production"] - check.max_drop)
    return {"verdict": "SHIP" if scores["candidate"] >= max(bounds) - 1e-12 else "FAIL", **scores}


def shown(pair: Pair) -> Finding:
    """A task as the report shows it. Of several samples it shows the first, and how many passed."""

    def side(samples: Sequence[Result]) -> Finding | None:
        if not samples:
            return None
        found = {name: getattr(samples[0], name) for name in ("output", "passed", "reason", "detail")}
        if samples[0].critique is not None:
            found["critique"] = samples[0].critique
        return found | ({"samples_passed": sum(one.passed for one in samples)} if samples[1:] else {})

    return {"id": pair.task.id, "production": side(pair.production), "candidate": side(pair.candidate)}
