"""What several reports show together: the scores over time, and the anchors that are lost most often."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from packgate.schemas.responses import Report

Anchor = tuple[str, str]  # its suite and its id


@dataclass(frozen=True)
class Outline:
    """The little of a report that is needed here. It is small enough to keep in memory."""

    scores: dict[str, float]  # by what each measures
    anchors: dict[Anchor, bool]  # whether each was kept


@dataclass(frozen=True)
class Fragile:
    anchors: int  # that any of the reports met
    losses: list[tuple[Anchor, int]]  # the most often lost first


def outline(report: Report) -> Outline:
    """A partial report has anchors and no scores."""
    scores: dict[str, float] = {}
    anchors: dict[Anchor, bool] = {}
    for check in report.checks:
        if check["type"] == "compare" and check["candidate"] is not None:
            scores[f"{check['suite']} holdout, {check['metric']}"] = check["candidate"]
        elif check["type"] == "floor" and check["candidate"] is not None:
            where = " ".join(filter(None, [check["suite"], check["split"], check["tag"]]))
            scores[f"{where}, {check['metric']}"] = check["candidate"]
        elif check["type"] == "anchors" and check["results"]:
            passed = len(check["kept"]) + len(check["fixed"])
            scores[f"{check['suite']} train, passed"] = passed / len(check["results"])
            anchors |= {(check["suite"], id): True for id in check["kept"]}
            anchors |= {(check["suite"], id): False for id in check["lost"]}
    return Outline({} if report.partial else scores, anchors)


def fragile(outlines: Sequence[Outline]) -> Fragile:
    met = {anchor for one in outlines for anchor in one.anchors}
    losses = Counter(anchor for one in outlines for anchor, kept in one.anchors.items() if not kept)
    return Fragile(len(met), losses.most_common())
