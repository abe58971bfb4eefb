"""`regressions`: the pack keeps most of the holdout tasks that production passes, whatever else it wins."""

from collections.abc import Sequence
from typing import Literal

from pydantic import Field
from typing_extensions import TypedDict

from packgate.checks.base import CheckVerdict, SuiteCheck, SuiteFinding, quoted
from packgate.checks.pairs import Pair, by_tag, changes

ALPHA = 0.05


class Losses(TypedDict):
    wins: int
    """The holdout tasks that production passes."""
    lost: list[str]
    """The ids of those that the candidate fails."""
    low: float
    """The exact lower bound on the share that is lost."""


class RegressionsFinding(SuiteFinding, Losses):
    type: Literal["regressions"]
    max_rate: float
    tags: dict[str, Losses]
    """Each tag in which production has a win. Their bounds are corrected for their number."""


class Regressions(SuiteCheck):
    type: Literal["regressions"]
    max_rate: float = Field(0.2, ge=0, lt=1)
    """It fails a pack that has surely lost a larger share of production's wins, in all or in one tag."""

    def judge(self, pairs: Sequence[Pair], *, first: bool) -> RegressionsFinding:
        wins = [pair for pair in pairs if pair.change in ("kept", "lost")]
        overall = _losses(wins, ALPHA)
        tagged = by_tag(wins)
        tags = {tag: _losses(own, ALPHA / len(tagged)) for tag, own in tagged.items()}
        verdict: CheckVerdict
        if first:
            verdict = "BASELINE"
        elif not wins:
            verdict = "UNMEASURED"
        else:
            highest = max(losses["low"] for losses in (overall, *tags.values()))
            verdict = "FAIL" if highest > self.max_rate else "SHIP"
        return {
            "type": self.type,
            "max_rate": self.max_rate,
            **overall,
            "tags": tags,
            **self._finding(pairs, verdict),
        }

    @staticmethod
    def measured(finding: RegressionsFinding) -> str:
        if not finding["wins"]:
            return "no holdout wins to lose"
        return f"lost {len(finding['lost'])} of {finding['wins']} holdout wins"

    @staticmethod
    def cause(finding: RegressionsFinding) -> str:
        losses: Losses = finding
        where = finding["suite"]
        if finding["low"] <= finding["max_rate"]:
            tag, losses = max(finding["tags"].items(), key=lambda item: item[1]["low"])
            where += f" with the tag {quoted(tag)}"
        return (
            f"it lost {len(losses['lost'])} of the {losses['wins']} holdout tasks that production passes "
            f"in {where}, which is surely more than {finding['max_rate']:.0%}"
        )


def _losses(wins: Sequence[Pair], alpha: float) -> Losses:
    from packgate.checks import stats  # SciPy takes a while to import

    lost = changes(wins)["lost"]
    return Losses(wins=len(wins), lost=lost, low=stats.lower_bound(len(lost), len(wins), alpha))
