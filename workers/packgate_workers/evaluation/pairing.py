"""Both packs' answers to the same tasks, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from packgate.critics.labels import Rollout
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate.cache import Result
from packgate.gate.verdicts import Pair
from packgate.schemas.roles import Loop
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, critics
from packgate_workers.evaluation.answering import Question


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
    before = answering.answers(attempt, production, questions) if production else []
    passed = [at for at, old in enumerate(before) if old.passed]
    if recheck:
        again = answering.answer_again(attempt, candidate, [questions[at] for at in passed], save=False)
        after = list((dict(enumerate(before)) | dict(zip(passed, again, strict=True))).values())
    else:
        for at in passed:
            questions[at] = replace(questions[at], draft=before[at].tokens)
        after = answering.answers(attempt, candidate, questions)

    old, new = iter(before), iter(after)
    return [
        [Pair(task, list(islice(old, ask.samples)), list(islice(new, ask.samples))) for task in ask.tasks]
        for ask in asks
    ]


def loop_pairs(
    attempt: Attempt, production: Pack | None, candidate: Pack, loop: Loop, ask: Ask
) -> list[Pair]:
    """Each pack as the loop's critic. A task's label is whether the planner got it right."""

    def rollouts(pack: Pack) -> list[list[Rollout]]:
        sampling = critics.Sampling(loop.critic_of(candidate.model), pack, ask.samples, ask.temperature)
        return critics.roll_out(attempt, loop, ask.suite, ask.tasks, sampling)

    def results(found: list[Rollout]) -> list[Result]:
        return [
            Result(one.final, [], one.reason, one.detail, True, one.critique, one.concluded) for one in found
        ]

    before = rollouts(production) if production else [[] for _ in ask.tasks]
    return [
        Pair(task.model_copy(update={"label": new[0].label}), results(old), results(new))
        for task, old, new in zip(ask.tasks, before, rollouts(candidate), strict=True)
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
        again = iter(answering.answer_again(attempt, pack, unsure, batch_size=1))
        return [result if result.steady else next(again) for result in results]

    after = alone(candidate, [pair.candidate[0] for pair in lost])
    before = alone(production, [pair.production[0] for pair in lost])
    settled = {
        pair.task.id: Pair(pair.task, [old], [new])
        for pair, old, new in zip(lost, before, after, strict=True)
    }
    return [settled.get(pair.task.id, pair) for pair in found]
