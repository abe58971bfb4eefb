"""Any two packs on the tasks of today's gate, from the answers that workers have stored."""

from dataclasses import dataclass

from sqlmodel import Session

from packgate.checks.pairs import TaskResult
from packgate.data import suites
from packgate.data.tasks import Task
from packgate.gate import cache, gates, pairs
from packgate.storage.store import Store
from packgate.storage.tables import Pack


@dataclass(frozen=True)
class SideBySide:
    answered: list[tuple[str, Task, TaskResult]]  # each with its suite. The first pack is `production`.
    unanswered: dict[str, int]  # by pack id, the tasks that are left out for want of its answer


def compare(session: Session, store: Store, first: Pack, second: Pack) -> SideBySide:
    """The gate is that of the second pack's model."""
    names = gates.rules(session, second.model).own_suites
    named = [suites.opened(store, suites.get(session, name)) for name in names]
    asked = [(suite, task) for suite in named for task in suite.tasks]
    before = cache.results(session, first.digest, asked)
    after = cache.results(session, second.digest, asked)
    answered = [
        (suite.name, task, TaskResult(id=task.id, production=pairs.answer(old), candidate=pairs.answer(new)))
        for (suite, task), old, new in zip(asked, before, after, strict=True)
        if old and new
    ]
    return SideBySide(answered, {first.id: before.count(None), second.id: after.count(None)})
