"""Both packs' answers to the same tasks, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from packgate.results import Result
from packgate.suites import Opened
from packgate.tables import Pack
from packgate.tasks import Task
from packgate.verdicts import Pair
from packgate_workers import evaluate
from packgate_workers.attempt import Attempt
from packgate_workers.evaluate import Question


@dataclass(frozen=True)
class Ask:
    suite: Opened
    tasks: list[Task]
    temperature: float = 0
    samples: int = 1


def pairs(
    attempt: Attempt, production: Pack | None, candidate: Pack, asks: Sequence[Ask], *, recheck: bool
) -> list[list[Pair]]:
    """All of a pack's questions go in one call, so that it is loaded once and its batches are full."""
    questions = [
        Question(ask.suite, task, ask.temperature, sample)
        for ask in asks
        for task in ask.tasks
        for sample in range(ask.samples)
    ]
    before = evaluate.answers(attempt, production, questions) if production else []
    passed = [at for at, old in enumerate(before) if old.passed]
    if recheck:
        again = evaluate.answer_again(attempt, candidate, [questions[at] for at in passed], save=False)
        after = list((dict(enumerate(before)) | dict(zip(passed, again, strict=True))).values())
    else:
        for at in passed:
            questions[at] = replace(questions[at], draft=before[at].tokens)
        after = evaluate.answers(attempt, candidate, questions)

    old, new = iter(before), iter(after)
    return [
        [Pair(task, list(islice(old, ask.samples)), list(islice(new, ask.samples))) for task in ask.tasks]
        for ask in asks
    ]


def confirmed(
    attempt: Attempt, production: Pack, candidate: Pack, suite: Opened, found: list[Pair]
) -> list[Pair]:
    """A near tie can fall either way with the batch. So a loss counts only as each pack answers alone."""
    lost = [pair for pair in found if pair.change == "lost"]

    def alone(pack: Pack, results: list[Result]) -> list[Result]:
        unsure = [
            Question(suite, pair.task)
            for pair, result in zip(lost, results, strict=True)
            if not result.steady
        ]
        again = iter(evaluate.answer_again(attempt, pack, unsure, batch_size=1))
        return [result if result.steady else next(again) for result in results]

    after = alone(candidate, [pair.candidate[0] for pair in lost])
    before = alone(production, [pair.production[0] for pair in lost])
    settled = {
        pair.task.id: Pair(pair.task, [old], [new])
        for pair, old, new in zip(lost, before, after, strict=True)
    }
    return [settled.get(pair.task.id, pair) for pair in found]
