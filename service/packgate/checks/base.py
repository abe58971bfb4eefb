"""What every check and every finding has."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from typing_extensions import TypedDict

from packgate.checks.pairs import Pair, TaskResult
from packgate.core.spec import Name, Spec

Verdict = Literal["SHIP", "WEAK_PASS", "FAIL", "BASELINE"]
CheckVerdict = Literal[Verdict, "UNMEASURED"]
When = Literal["before", "after"]
Split = Literal["train", "holdout"]


class Sampling(NamedTuple):
    """How the packs answer. By default they do so themselves, once, and greedily."""

    loop: str | None = None
    samples: int = 1
    temperature: float = 0


class BaseCheck(Spec):
    when: When = "before"
    """`after` makes it an audit, which runs after promotion and can roll it back."""


class BaseFinding(TypedDict):
    when: When
    verdict: CheckVerdict
    results: list[TaskResult]


class SuiteFinding(BaseFinding):
    suite: str


class SuiteCheck(BaseCheck):
    suite: Name

    @property
    def sampling(self) -> Sampling:
        return Sampling()

    @property
    def reads(self) -> tuple[Split, str | None]:
        """The split that it measures, and the tag, if only one."""
        return "holdout", None

    @property
    def must_be_measured(self) -> bool:
        """Whether it demands something of the pack, and does not only forbid a loss."""
        return False

    def _finding(self, pairs: Sequence[Pair], verdict: CheckVerdict) -> SuiteFinding:
        results = [pair.result for pair in pairs]
        return SuiteFinding(suite=self.suite, when=self.when, verdict=verdict, results=results)


def quoted(text: str) -> str:
    """A user's words, on one line and in backticks that they cannot close. Markdown shows them as text."""
    return "`" + re.sub(r"\s+", " ", text).replace("`", "'") + "`"
