"""`floor`: a score is at least so high, and at most so far below production's."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field, model_validator

from packgate.checks import metrics
from packgate.checks.base import Split
from packgate.checks.metrics import MetricCheck, MetricFinding
from packgate.checks.pairs import Pair

_ROUNDING = 1e-12


class FloorFinding(MetricFinding):
    type: Literal["floor"]
    min: float | None
    max_drop: float | None
    split: Split
    tag: str | None


class Floor(MetricCheck):
    type: Literal["floor"]
    min: float | None = Field(None, ge=0, le=1)
    max_drop: float | None = Field(None, ge=0, le=1)
    split: Split = "holdout"
    tag: str | None = None

    @model_validator(mode="after")
    def _has_a_bound(self) -> Self:
        if self.min is None and self.max_drop is None:
            raise ValueError("a floor needs `min` or `max_drop`")
        return self

    @property
    def reads(self) -> tuple[Split, str | None]:
        return self.split, self.tag

    @property
    def must_be_measured(self) -> bool:
        return self.min is not None

    def judge(self, pairs: Sequence[Pair], *, first: bool) -> FloorFinding:
        finding: FloorFinding = {
            "type": self.type,
            "min": self.min,
            "max_drop": self.max_drop,
            "split": self.split,
            "tag": self.tag,
            **self._scores(self._scored(pairs), first),
        }
        if finding["candidate"] is None:
            return finding
        if finding["candidate"] < bound(finding) - _ROUNDING:
            finding["verdict"] = "FAIL"
        elif not first:
            has_nothing_to_drop = self.min is None and finding["production"] == 0
            finding["verdict"] = "UNMEASURED" if has_nothing_to_drop else "SHIP"
        return finding

    @staticmethod
    def measured(finding: FloorFinding) -> str:
        return metrics.in_words(finding)

    @staticmethod
    def cause(finding: FloorFinding) -> str:
        score = "its {metric} on {suite} is {candidate:.1%}".format_map(finding)
        return f"{score}, below {bound(finding):.1%}"


def bound(finding: FloorFinding) -> float:
    """The lowest score that passes."""
    lowest = finding["min"] or 0.0
    if finding["max_drop"] is None or finding["production"] is None:
        return lowest
    return max(lowest, finding["production"] - finding["max_drop"])
