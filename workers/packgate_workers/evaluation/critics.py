"""One turn of a critic loop: a planner answers, critics judge the answer, and a fixer writes it again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packgate.core.errors import Invalid
from packgate.critics import loops
from packgate.critics.labels import Rollout
from packgate.data import datasets, graders
from packgate.data.graders.grade import Grade
from packgate.data.graders.verdict import conclusion
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.packs import packs
from packgate.schemas.roles import Loop, Role
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering
from packgate_workers.evaluation.answering import Question

REQUESTS_AT_ONCE = 8
_UNGRADED = Opened("", None, (), Assets())


@dataclass(frozen=True)
class Sampling:
    """Which critic is sampled, and how. Every other role answers greedily."""

    critic: str
    pack: Pack
    samples: int
    temperature: float


def roll_out(
    attempt: Attempt, loop: Loop, suite: Opened, tasks: Sequence[Task], sampling: Sampling
) -> list[list[Rollout]]:
    """For each task, a rollout per sample. The loop's roles must be pinned."""
    plans = _plans(attempt, loop.planner, tasks)
    grades = _grades(attempt, suite, list(zip(tasks, plans, strict=True)))
    asked = {
        name: [loops.critic_task(name, role, task, plan) for task, plan in zip(tasks, plans, strict=True)]
        for name, role in loop.critics.items()
    }
    others = {
        name: _replies(attempt, role, asked[name])
        for name, role in loop.critics.items()
        if name != sampling.critic
    }

    turns = [(at, sample) for at in range(len(tasks)) for sample in range(sampling.samples)]
    questions = [
        Question(_UNGRADED, asked[sampling.critic][at], sampling.temperature, sample) for at, sample in turns
    ]
    critiques = dict(
        zip(
            turns,
            (result.output for result in answering.answers(attempt, sampling.pack, questions)),
            strict=True,
        )
    )

    def to_fix(at: int, sample: int) -> Task:
        said = [others[name][at] if name in others else critiques[at, sample] for name in loop.critics]
        return loops.fixer_task(loop.fixer, tasks[at], plans[at], said)

    runs = [grade.reason in (None, "wrong answer") for grade in grades]
    fixed = [(at, sample) for at, sample in turns if not (loop.skip_fixer_if_it_runs and runs[at])]
    fixes = dict(zip(fixed, _replies(attempt, loop.fixer, [to_fix(*turn) for turn in fixed]), strict=True))
    finals = [fixes.get(turn, plans[turn[0]]) for turn in turns]
    outcomes = _grades(
        attempt, suite, [(tasks[at], final) for (at, _), final in zip(turns, finals, strict=True)]
    )

    found: list[list[Rollout]] = [[] for _ in tasks]
    for (at, sample), final, outcome in zip(turns, finals, outcomes, strict=True):
        critique, label = critiques[at, sample], "correct" if grades[at].passed else "incorrect"
        chat = asked[sampling.critic][at].chat
        found[at].append(
            Rollout(chat, label, critique, conclusion(critique), final, outcome.reason, outcome.detail)
        )
    return found


def _plans(attempt: Attempt, planner: Role, tasks: Sequence[Task]) -> list[str]:
    if not planner.answers:
        return _replies(attempt, planner, [loops.planner_task(planner, task) for task in tasks])
    with attempt.read() as session:
        ready = datasets.answers(attempt.store, datasets.get(session, planner.answers))
    if missing := [task.id for task in tasks if task.id not in ready]:
        raise Invalid(f"The planner's answers lack {len(missing)} tasks, such as {missing[0]!r}.")
    return [ready[task.id] for task in tasks]


def _replies(attempt: Attempt, role: Role, tasks: Sequence[Task]) -> list[str]:
    if role.pack:
        with attempt.read() as session:
            pack = packs.get(session, role.pack)
        return [
            result.output
            for result in answering.answers(attempt, pack, [Question(_UNGRADED, task) for task in tasks])
        ]
    # An endpoint cannot be given the start of its answer.
    chats = [task.chat[:-1] if task.start else task.chat for task in tasks]
    distinct = {str(chat): chat for chat in chats}
    replies = {}
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        for key, reply in zip(
            distinct,
            pool.map(lambda chat: attempt.ask(role.endpoint or "", chat), distinct.values()),
            strict=True,
        ):
            replies[key] = reply
            attempt.progress("ask", len(replies), len(distinct), endpoint=role.endpoint)
    return [replies[str(chat)] for chat in chats]


def _grades(attempt: Attempt, suite: Opened, answers: list[tuple[Task, str]]) -> list[Grade]:
    distinct = {(task.id, output): Question(suite, task) for task, output in answers}
    graded = graders.pool.map(lambda key: answering.grade(attempt, distinct[key], key[1]), distinct)
    known = dict(zip(distinct, graded, strict=True))
    return [known[task.id, output] for task, output in answers]
