"""`compare`: on the holdout, the pack beats production by a margin."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Literal, NotRequired, Self, cast

from pydantic import Field, model_validator

from packgate.checks import metrics
from packgate.checks.metrics import MetricCheck, MetricFinding
from packgate.checks.pairs import Pair


class CompareFinding(MetricFinding):
    """`won` to `tasks_needed` are absent for a first pack, and where the check is UNMEASURED."""

    type: Literal["compare"]
    margin: float
    won: NotRequired[int]
    lost: NotRequired[int]
    delta: NotRequired[float]
    """The candidate's score minus production's. `low` and `high` are its 95% interval."""
    low: NotRequired[float]
    high: NotRequired[float]
    tasks_needed: NotRequired[int | None]
    """For SHIP at these rates. Null if it ships, or if no number would do."""


class Compare(MetricCheck):
    type: Literal["compare"]
    margin: float = Field(0.01, gt=-1, lt=1)

    @model_validator(mode="after")
    def _is_a_mean_over_tasks(self) -> Self:
        if self.metric == "lowest_recall":
            raise ValueError("only a floor can read lowest_recall")
        return self

    @property
    def must_be_measured(self) -> bool:
        return self.margin >= 0

    def judge(self, pairs: Sequence[Pair], *, first: bool) -> CompareFinding:
        from packgate.checks import stats  # SciPy takes a while to import

        pairs = self._scored(pairs)
        finding = cast(
            CompareFinding, {"type": self.type, "margin": self.margin, **self._scores(pairs, first)}
        )
        if first or not pairs:
            return finding
        # Two scores of zero say nothing about "no worse". They do show that there is no gain.
        if self.margin < 0 and finding["production"] == finding["candidate"] == 0:
            return {**finding, "verdict": "UNMEASURED"}

        groups = defaultdict(list)
        for pair in pairs:
            difference = self._score(pair, "candidate") - self._score(pair, "production")
            groups[pair.group or pair.id].append(difference)
        found = stats.compare(list(groups.values()), self.margin)
        return {
            **finding,
            "verdict": found.verdict,
            "won": found.won,
            "lost": found.lost,
            "delta": found.delta,
            "low": found.low,
            "high": found.high,
            "tasks_needed": found.tasks_needed,
        }

    @staticmethod
    def measured(finding: CompareFinding) -> str:
        if "delta" not in finding:
            return metrics.in_words(finding)
        return "won {won}, lost {lost} of {tasks}: {delta:+.1%} ({low:+.1%} to {high:+.1%})".format_map(
            finding
        )

    @staticmethod
    def cause(finding: CompareFinding) -> str:
        where = f"on the holdout of {finding['suite']}"
        if finding["verdict"] == "FAIL":
            return f"it is {-100 * finding['delta']:.1f} points below production {where}"
        return (
            f"it is no lower than production {where}, but {finding['tasks']} tasks "
            f"do not show that it clears the margin of {finding['margin']:+.1%}"
        )
