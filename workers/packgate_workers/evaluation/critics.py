"""One turn of a critic loop: a planner answers, critics judge the answer, and a fixer writes it again."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from packgate.core.errors import Invalid
from packgate.critics import loops
from packgate.critics.labels import Rollout
from packgate.data import answers, datasets
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade
from packgate.data.graders.verdict import conclusion
from packgate.data.suites import Opened
from packgate.data.tasks import Assets, Task
from packgate.packs import packs
from packgate.schemas.roles import Loop, Role
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import answering, grading
from packgate_workers.evaluation.answering import Question
from packgate_workers.evaluation.grading import Answered

REQUESTS_AT_ONCE = 8
_NO_SUITE = Opened("", None, (), Assets())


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
    """For each task, a rollout per sample. The loop's roles must be pinned.

    No role is shown another's reasoning.
    """
    plans = _plans(attempt, loop.planner, suite, tasks)
    grades = _grades(attempt, suite, tasks, plans)
    asked = {
        name: [
            loops.critic_task(name, role, task, plan.text) for task, plan in zip(tasks, plans, strict=True)
        ]
        for name, role in loop.critics.items()
    }
    others = {
        name: _replies(attempt, role, _NO_SUITE, asked[name])
        for name, role in loop.critics.items()
        if name != sampling.critic
    }

    turns = [(at, sample) for at in range(len(tasks)) for sample in range(sampling.samples)]
    questions = [
        Question(_NO_SUITE, asked[sampling.critic][at], sampling.temperature, sample) for at, sample in turns
    ]
    critiques = dict(zip(turns, answering.replies(attempt, sampling.pack, questions), strict=True))

    def to_fix(at: int, sample: int) -> Task:
        said = [others[name][at] if name in others else critiques[at, sample] for name in loop.critics]
        return loops.fixer_task(loop.fixer, tasks[at], plans[at].text, [critique.text for critique in said])

    runs = [grade.reason in (None, "wrong answer") for grade in grades]
    fixed = [(at, sample) for at, sample in turns if not (loop.skip_fixer_if_it_runs and runs[at])]
    rewritten = _replies(attempt, loop.fixer, suite, [to_fix(*turn) for turn in fixed])
    fixes = dict(zip(fixed, rewritten, strict=True))
    finals = [fixes.get((at, sample), plans[at]) for at, sample in turns]
    outcomes = _grades(attempt, suite, [tasks[at] for at, _ in turns], finals)

    found: list[list[Rollout]] = [[] for _ in tasks]
    for (at, sample), final, outcome in zip(turns, finals, outcomes, strict=True):
        critique = critiques[at, sample]
        rollout = Rollout(
            chat=asked[sampling.critic][at].chat,
            label="correct" if grades[at].passed else "incorrect",
            critique=critique.text,
            concluded=conclusion(critique.text),
            final=final.text,
            reason=outcome.reason,
            detail=outcome.detail,
            reasoning=critique.reasoning,
        )
        found[at].append(rollout)
    return found


def _plans(attempt: Attempt, planner: Role, suite: Opened, tasks: Sequence[Task]) -> list[Answer]:
    if not planner.answers:
        return _replies(attempt, planner, suite, [loops.planner_task(planner, task) for task in tasks])
    with attempt.read() as session:
        ready = datasets.answers(attempt.store, datasets.get(session, planner.answers))
    if missing := [task.id for task in tasks if task.id not in ready]:
        raise Invalid(f"The planner's answers lack {len(missing)} tasks, such as {missing[0]!r}.")
    return [answers.split(ready[task.id], tools=task.tools) for task in tasks]


def _replies(attempt: Attempt, role: Role, suite: Opened, tasks: Sequence[Task]) -> list[Answer]:
    """A pack answers within the suite's own token limit and stop strings."""
    if role.pack:
        with attempt.read() as session:
            pack = packs.get(session, role.pack)
        return answering.replies(attempt, pack, [Question(suite, task) for task in tasks])
    # An endpoint cannot be given the start of its answer.
    chats = [task.chat[:-1] if task.start else task.chat for task in tasks]
    distinct = {str(chat): chat for chat in chats}
    replies = {}
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        arriving = pool.map(lambda chat: attempt.ask(role.endpoint or "", chat), distinct.values())
        for key, reply in zip(distinct, arriving, strict=True):
            replies[key] = answers.split(reply)
            attempt.progress("ask", len(replies), len(distinct), endpoint=role.endpoint)
    return [replies[str(chat)] for chat in chats]


def _grades(attempt: Attempt, suite: Opened, tasks: Sequence[Task], given: Sequence[Answer]) -> list[Grade]:
    answered = [Answered(suite, task, answer) for task, answer in zip(tasks, given, strict=True)]
    return grading.grades(attempt, answered)
