"""The scores that `compare` and `floor` read: pass@k, and those of labelled verdicts."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NotRequired, Self, cast

from pydantic import Field, model_validator

from packgate.checks.base import Sampling, SuiteCheck, SuiteFinding
from packgate.checks.pairs import Answer, Pair, passing
from packgate.core.spec import Name

Side = Literal["production", "candidate"]


class MetricFinding(SuiteFinding):
    metric: str
    loop: str | None
    samples: int
    temperature: float
    tasks: int
    production: float | None
    """Production's score."""
    candidate: float | None
    """Null where there is no task to measure."""
    verdicts: NotRequired[dict[Side, dict[str, float]]]
    """Where tasks have labels, each pack's `accuracy`, `recall:<label>` and `lowest_recall`."""


class MetricCheck(SuiteCheck):
    metric: str = Field("pass@1", pattern=r"^(pass@[1-9]\d{0,2}|accuracy|lowest_recall|recall:[\w-]+)$")
    loop: Name | None = None
    """Measure the pack as this loop's critic: pass@k is then that of the fixer's answers."""
    samples: int = Field(1, ge=1, le=256)
    temperature: float = Field(0, ge=0, le=2)

    @model_validator(mode="after")
    def _can_be_estimated(self) -> Self:
        if self.samples < (self.k or 1):
            raise ValueError(f"{self.metric} needs `samples` of at least {self.k}")
        if self.samples > 1 and self.temperature == 0:
            raise ValueError("more than one sample needs a `temperature` above 0")
        return self

    @property
    def sampling(self) -> Sampling:
        return Sampling(self.loop, self.samples, self.temperature)

    @property
    def k(self) -> int | None:
        """None for a metric of labelled verdicts."""
        return int(self.metric.removeprefix("pass@")) if self.metric.startswith("pass@") else None

    @property
    def label(self) -> str | None:
        """The one label whose recall it measures."""
        return self.metric.removeprefix("recall:") if self.metric.startswith("recall:") else None

    def _scored(self, pairs: Sequence[Pair]) -> list[Pair]:
        return [pair for pair in pairs if self.label in (None, pair.label)]

    def _score(self, pair: Pair, side: Side) -> float:
        samples: Sequence[Answer] = getattr(pair, side)
        if self.k:
            return pass_at_k(len(samples), passing(samples), self.k)
        return _share_right(pair, side)

    def _scores(self, pairs: Sequence[Pair], first: bool) -> MetricFinding:
        """A finding whose verdict is BASELINE until the check gives it another, or else UNMEASURED."""

        def overall(side: Side) -> float | None:
            if not pairs:
                return None
            if self.k:
                return fmean(self._score(pair, side) for pair in pairs)
            return _verdict_metrics(pairs, side)[self.metric]

        scores = {
            "metric": self.metric,
            "loop": self.loop,
            "samples": self.samples,
            "temperature": self.temperature,
            "tasks": len(pairs),
            "production": None if first else overall("production"),
            "candidate": overall("candidate"),
        }
        finding = cast(
            MetricFinding, {**scores, **self._finding(pairs, "BASELINE" if pairs else "UNMEASURED")}
        )
        if pairs and all(pair.label for pair in pairs):
            sides: list[Side] = ["candidate"] if first else ["candidate", "production"]
            finding["verdicts"] = {side: _verdict_metrics(pairs, side) for side in sides}
        return finding


def pass_at_k(samples: int, passed: int, k: int) -> float:
    """The unbiased estimator of Chen et al. 2021."""
    return 1 - math.comb(samples - passed, k) / math.comb(samples, k)


def _share_right(pair: Pair, side: Side) -> float:
    samples: Sequence[Answer] = getattr(pair, side)
    return fmean(one["concluded"] == pair.label if "concluded" in one else one["passed"] for one in samples)


def _verdict_metrics(pairs: Sequence[Pair], side: Side) -> dict[str, float]:
    by_label = defaultdict(list)
    for pair in pairs:
        by_label[pair.label].append(_share_right(pair, side))
    recalls = {f"recall:{label}": fmean(shares) for label, shares in by_label.items()}
    accuracy = fmean(share for shares in by_label.values() for share in shares)
    return {"accuracy": accuracy, **recalls, "lowest_recall": min(recalls.values())}


def in_words(finding: MetricFinding) -> str:
    if not finding["tasks"]:
        return "no task to measure"
    score = "{metric} {candidate:.1%} on {tasks} tasks".format_map(finding)
    return score if finding["production"] is None else f"{score}, production {finding['production']:.1%}"
