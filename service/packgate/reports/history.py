"""What several reports show together: the scores over time, and the anchors that are lost most often."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from packgate.schemas.checks import GateConfig
from packgate.schemas.responses import Report

Anchor = tuple[str, str]  # its suite and its id


@dataclass(frozen=True)
class Outline:
    """The little of a report that is needed here. It is small enough to keep in memory."""

    scores: dict[str, float]  # the candidate's, by what each measures
    anchors: dict[Anchor, bool]  # whether each was kept
    production_scores: dict[str, float]


@dataclass(frozen=True)
class Fragile:
    anchors: int  # that any of the reports met
    losses: list[tuple[Anchor, int]]  # the most often lost first


def outline(report: Report) -> Outline:
    """A partial report has anchors and no scores."""
    scores: dict[str, float] = {}
    production_scores: dict[str, float] = {}
    anchors: dict[Anchor, bool] = {}
    for check in report.checks:
        if (check["type"] == "compare" or check["type"] == "floor") and check["candidate"] is not None:
            scores[_score_name(check)] = check["candidate"]
            if check["production"] is not None:
                production_scores[_score_name(check)] = check["production"]
        elif check["type"] == "anchors" and check["results"]:
            # No check counts a waived task, but production did pass it, and the candidate did not.
            lost = [*check["lost"], *_waived_anchors(report, check["suite"])]
            tasks = len(check["kept"]) + len(check["fixed"]) + len(check["failing"]) + len(lost)
            scores[_score_name(check)] = (len(check["kept"]) + len(check["fixed"])) / tasks
            production_scores[_score_name(check)] = (len(check["kept"]) + len(lost)) / tasks
            anchors |= {(check["suite"], id): True for id in check["kept"]}
            anchors |= {(check["suite"], id): False for id in lost}
    if report.partial:
        return Outline({}, anchors, {})
    return Outline(scores, anchors, production_scores if report.production else {})


def _waived_anchors(report: Report, suite: str) -> list[str]:
    return [one["result"]["id"] for one in report.waived if (one["suite"], one["split"]) == (suite, "train")]


def score_names(rules: GateConfig) -> list[str]:
    """The scores that a gate's reports give."""
    scoring = [
        check for check in rules.suite_checks if check.when == "before" and check.type != "regressions"
    ]
    return list(dict.fromkeys(_score_name(check.model_dump()) for check in scoring))


def _score_name(check: Mapping[str, Any]) -> str:
    """Of a check, or of its finding. Two have one name only if they measure the same thing."""
    if check["type"] == "anchors":
        return f"{check['suite']} train, passed"
    name = f"{check['suite']} {check.get('split', 'holdout')}"
    if check.get("tag"):
        name += f" tagged {check['tag']}"
    name += f", {check['metric']}"
    if check["loop"]:
        name += f" in the loop {check['loop']}"
    if check["temperature"]:
        name += f", {check['samples']} sampled at temperature {check['temperature']:g}"
    return name


def fragile(outlines: Sequence[Outline]) -> Fragile:
    met = {anchor for one in outlines for anchor in one.anchors}
    losses = Counter(anchor for one in outlines for anchor, kept in one.anchors.items() if not kept)
    return Fragile(len(met), losses.most_common())
