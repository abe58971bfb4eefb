"""Where there are many failures, the hardest wait until the rest show what learning them would cost.

Each answer that is learnt by itself changes a few others. Production's answers to the tasks that wait
stand for its unseen wins, which the holdout may not be asked about.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from packgate_workers.engine.drift import changed_tokens, margins_along
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example
from packgate_workers.surgery.lessons import Lesson

# Of the tokens of production's answers. On code, a pack loses about eight times this share of unseen wins.
MOST_CHANGED = 0.015
# Fixes that take this much off the other failures' distance teach a task, and not only their own answers.
LEAST_SPREAD = 0.5


@dataclass(frozen=True)
class SetAside:
    lessons: list[Lesson]
    distance: float  # of them all, before any training


@dataclass(frozen=True)
class Finding:
    tasks: int
    changed: float  # the share of the tokens of production's answers
    spread: float  # the share of their distance that is gone

    @property
    def learn_them(self) -> bool:
        return self.changed <= MOST_CHANGED or self.spread >= LEAST_SPREAD

    def __str__(self) -> str:
        return (
            f"The {self.tasks:,} hardest failures were set aside. Learning the others changed "
            f"{self.changed:.1%} of the tokens of production's answers to them, and took {self.spread:.0%} "
            "off their distance to the right ones. "
        ) + (
            "So they were learnt too."
            if self.learn_them
            else "To learn them too would lose many unseen wins. Set recipe.set_aside to 0 to do so anyway."
        )


def hardest(model: Model, failures: Sequence[Lesson], share: float, decoder: Decoder) -> SetAside:
    count = int(share * len(failures))
    if not count:
        return SetAside([], 0)
    distances = dict(zip(failures, _distances(model, failures, decoder), strict=True))
    lessons = sorted(failures, key=distances.__getitem__)[-count:]
    return SetAside(lessons, sum(distances[lesson] for lesson in lessons))


def judge(trained: Model, aside: SetAside, decoder: Decoder) -> Finding:
    before = [Example(lesson.prompt, list(lesson.wrong)) for lesson in aside.lessons if lesson.wrong]
    tokens = sum(len(answer.completion) for answer in before)
    changed = sum(changed_tokens(trained, before, decoder)) / max(1, tokens)
    distance = sum(_distances(trained, aside.lessons, decoder))
    return Finding(
        len(aside.lessons), changed, 1 - distance / aside.distance if distance < aside.distance else 0
    )


def _distances(model: Model, lessons: Sequence[Lesson], decoder: Decoder) -> list[float]:
    """How far the logits must move for each token to lead by one, squared, as side effects go by that."""
    targets = [Example(lesson.prompt, lesson.completion) for lesson in lessons]
    return [
        sum(max(0, 1 - margin) ** 2 for margin in margins)
        for margins in margins_along(model, targets, decoder)
    ]
