"""Which holdout tasks count, given what each pack trained on, and how many of them were won and lost."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from packgate.checks.pairs import Pair, by_tag, changes, is_loss, passing
from packgate.schemas.responses.reports import Holdout, Tally


@dataclass(frozen=True)
class Seen:
    """The ids of a suite's holdout tasks that each pack, or one of its ancestors, trained on."""

    by_candidate: Set[str]
    by_production: Set[str]

    def counts(self, pair: Pair) -> bool:
        """A pass may be mere memory. So it is no credit to the candidate, and no bar that it must meet."""
        if pair.id in self.by_candidate:
            return is_loss(pair.result)
        return pair.id not in self.by_production


def summary(pairs: Sequence[Pair], *, left_out: int, candidates_tried: int) -> Holdout:
    return {
        **tally(pairs),
        "tags": {tag: tally(tagged) for tag, tagged in by_tag(pairs).items()},
        "left_out": left_out,
        "candidates_tried": candidates_tried,
    }


def tally(pairs: Sequence[Pair]) -> Tally:
    compared = changes(pair for pair in pairs if pair.production)
    passed = passing(pair.candidate[0] for pair in pairs)
    return Tally(won=len(compared["fixed"]), lost=len(compared["lost"]), tasks=len(pairs), passed=passed)
