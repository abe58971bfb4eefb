"""Two packs' answers to one task, and the one meaning of kept, lost, fixed and failing."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NotRequired

from typing_extensions import TypedDict

Change = Literal["lost", "fixed", "failing", "kept"]


class Answer(TypedDict):
    """A pack's graded answer. In a critic loop, `output` is the fixer's."""

    output: str
    """All that it wrote but its reasoning."""
    passed: bool
    reason: str | None
    """Why it fails."""
    detail: str
    reasoning: NotRequired[str]
    """What it thought first. No grader reads this."""
    near_tie: NotRequired[bool]
    """Two tokens were so close that another batch could have given another output."""
    critique: NotRequired[str]
    concluded: NotRequired[str | None]
    """The label that the critique ends in."""
    samples_passed: NotRequired[int]
    """Where there were several samples. The other fields are the first one's."""


class TaskResult(TypedDict):
    id: str
    production: Answer | None
    candidate: Answer


class Changes(TypedDict):
    """Task ids, by whether production and the candidate pass them."""

    kept: list[str]
    lost: list[str]
    fixed: list[str]
    failing: list[str]


def change(production: Answer | None, candidate: Answer) -> Change:
    if production and production["passed"]:
        return "kept" if candidate["passed"] else "lost"
    return "fixed" if candidate["passed"] else "failing"


def change_of(result: TaskResult) -> Change:
    return change(result["production"], result["candidate"])


def samples_passed(answer: Answer | None) -> int:
    return answer.get("samples_passed", int(answer["passed"])) if answer else 0


def is_loss(result: TaskResult) -> bool:
    """With one sample, this is `lost`. With several, fewer of the candidate's pass than of production's."""
    return samples_passed(result["candidate"]) < samples_passed(result["production"])


@dataclass(frozen=True)
class Pair:
    """Both packs' samples on one task. Before a model's first release, production has none."""

    id: str
    production: Sequence[Answer]
    candidate: Sequence[Answer]
    tags: Sequence[str] = ()
    group: str | None = None  # the tasks of a group are one piece of evidence
    label: str | None = None

    @property
    def change(self) -> Change:
        return change(self.production[0] if self.production else None, self.candidate[0])

    @property
    def result(self) -> TaskResult:
        production = _first(self.production) if self.production else None
        return TaskResult(id=self.id, production=production, candidate=_first(self.candidate))


def _first(samples: Sequence[Answer]) -> Answer:
    first = samples[0].copy()
    if len(samples) > 1:
        first["samples_passed"] = passing(samples)
    return first


def passing(samples: Iterable[Answer]) -> int:
    return sum(sample["passed"] for sample in samples)


def changes(pairs: Iterable[Pair]) -> Changes:
    ids = Changes(kept=[], lost=[], fixed=[], failing=[])
    for pair in pairs:
        ids[pair.change].append(pair.id)
    return ids


def by_tag(pairs: Iterable[Pair]) -> dict[str, list[Pair]]:
    tagged = defaultdict(list)
    for pair in pairs:
        for tag in dict.fromkeys(pair.tags):
            tagged[tag].append(pair)
    return tagged
