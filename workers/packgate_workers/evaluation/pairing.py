"""Both packs' answers to the same tasks, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from packgate.checks.base import Sampling
from packgate.checks.pairs import Answer, Pair
from packgate.critics.labels import Rollout
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.gate import pairs
from packgate.schemas.roles import Loop
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, critics
from packgate_workers.evaluation.answering import Question


@dataclass(frozen=True)
class Sheet:
    """The tasks of one suite that are asked in one way, and then their answers. Both are by task id."""

    suite: Opened
    sampling: Sampling
    tasks: dict[str, Task] = field(default_factory=dict)
    pairs: dict[str, Pair] = field(default_factory=dict)
    path: dict[str, str] = field(default_factory=dict)  # how the candidate's answers were computed


def answer(attempt: Attempt, production: Pack | None, candidate: Pack, sheets: Sequence[Sheet]) -> None:
    """All of a pack's questions go in one call, so that it is loaded once and its batches are full."""
    questions = [
        Question(sheet.suite, task, sheet.sampling.temperature, sample)
        for sheet in sheets
        for task in sheet.tasks.values()
        for sample in range(sheet.sampling.samples)
    ]
    before = answering.answers(attempt, production, questions) if production else []
    for at, result in enumerate(before):
        if result.passed:
            questions[at] = replace(questions[at], draft=result.tokens)
    after = answering.answers(attempt, candidate, questions)

    old, new = map(pairs.answer, before), map(pairs.answer, after)
    for sheet in sheets:
        sheet.path.update(after[0].path if after else {})
        samples = sheet.sampling.samples
        for id, task in sheet.tasks.items():
            sheet.pairs[id] = pairs.pair(task, list(islice(old, samples)), list(islice(new, samples)))


def answer_in_loop(
    attempt: Attempt, production: Pack | None, candidate: Pack, loop: Loop, sheet: Sheet
) -> None:
    """Each pack as the loop's critic. A task's label is whether the planner got it right."""
    tasks = list(sheet.tasks.values())
    critic = loop.critic_of(candidate.model)

    def rollouts(pack: Pack) -> list[list[Rollout]]:
        sampling = critics.Sampling(critic, pack, sheet.sampling.samples, sheet.sampling.temperature)
        return critics.roll_out(attempt, loop, sheet.suite, tasks, sampling)

    before = rollouts(production) if production else [[] for _ in tasks]
    for task, old, new in zip(tasks, before, rollouts(candidate), strict=True):
        pair = pairs.pair(task, [_fixed_answer(one) for one in old], [_fixed_answer(one) for one in new])
        sheet.pairs[task.id] = replace(pair, label=new[0].label)


def _fixed_answer(rollout: Rollout) -> Answer:
    return Answer(
        output=rollout.final,
        passed=rollout.reason is None,
        reason=rollout.reason,
        detail=rollout.detail,
        critique=rollout.critique,
        concluded=rollout.concluded,
    )


def settle(attempt: Attempt, production: Pack, candidate: Pack, sheet: Sheet, found: Sequence[Pair]) -> None:
    """A near tie can fall either way with the batch. So a pack that had one answers again, alone."""

    def alone(pack: Pack, answers: dict[str, Answer]) -> dict[str, Answer]:
        unsure = [id for id, answer in answers.items() if answer.get("near_tie")]
        questions = [Question(sheet.suite, sheet.tasks[id]) for id in unsure]
        again = answering.answer_again(attempt, pack, questions, batch_size=1)
        return answers | dict(zip(unsure, map(pairs.answer, again), strict=True))

    after = alone(candidate, {pair.id: pair.candidate[0] for pair in found})
    before = alone(production, {pair.id: pair.production[0] for pair in found})
    for pair in found:
        sheet.pairs[pair.id] = replace(pair, production=[before[pair.id]], candidate=[after[pair.id]])
