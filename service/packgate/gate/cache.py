"""A pack's graded answer to a task, cached by everything that can change it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from itertools import islice

from sqlmodel import Session, col, delete, insert, select

from packgate.core.hashing import digest
from packgate.data.graders import sql
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.storage.tables import CachedResult

_GRADERS_VERSION = version("packgate")


@dataclass(frozen=True)
class Result:
    output: str
    tokens: list[int]
    reason: str | None  # why it fails
    detail: str
    steady: bool  # no other batch could have given another output
    # In a critic loop, `output` is the fixer's answer.
    critique: str | None = None
    concluded: str | None = None

    @property
    def passed(self) -> bool:
        return self.reason is None


def question(
    suite: Opened, task: Task, temperature: float = 0, sample: int = 0, limit: int | None = None
) -> str:
    """A task's id, split, tags and group change no result, unless a script reads them."""
    unread = {"split"} if suite.grader == "script" else {"id", "split", "tags", "group"}
    content = {name: value for name, value in task.row().items() if name not in unread}
    database = sql.database(task.database, suite.assets).name if suite.grader == "sql" else None
    grader = [suite.grader, _GRADERS_VERSION, database, suite.assets.script]
    return digest([content, grader, float(temperature), sample, limit])


def cached(session: Session, pack_digest: str, questions: Iterable[str]) -> Iterator[tuple[str, str, Result]]:
    """Each known (question, runtime, result)."""
    query = select(CachedResult.question, CachedResult.runtime, CachedResult.result).filter_by(
        digest=pack_digest
    )
    remaining = iter(questions)
    while chunk := list(islice(remaining, 5000)):
        for key, runtime, result in session.exec(query.where(col(CachedResult.question).in_(chunk))):
            yield key, runtime, Result(**result)


def remember(session: Session, pack_digest: str, runtime: str, by_question: Mapping[str, Result]) -> None:
    """In place of what was known."""
    own = {"digest": pack_digest, "runtime": runtime}
    session.exec(delete(CachedResult).filter_by(**own).where(col(CachedResult.question).in_(by_question)))
    rows = [own | {"question": key, "result": vars(result)} for key, result in by_question.items()]
    session.connection().execute(insert(CachedResult), rows)
