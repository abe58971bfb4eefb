"""Generations and grades, cached apart: a changed grader or reference costs no generation."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

from pydantic import TypeAdapter
from sqlmodel import Session, col, delete, insert, select

from packgate.core.hashing import digest
from packgate.data import graders
from packgate.data.answers import Answer
from packgate.data.graders import sql
from packgate.data.graders.grade import Grade
from packgate.data.suites import Opened
from packgate.data.tasks import Task
from packgate.storage.tables import CachedGrade, CachedResult

KEYS_PER_QUERY = 5000


@dataclass(frozen=True)
class Result:
    output: str  # all but the reasoning: the content, and any calls as the model wrote them
    tokens: list[int]  # none from a runner
    reason: str | None  # why it fails
    detail: str
    steady: bool  # no other batch could have given another output
    # In a critic loop, `output` is the fixer's answer.
    critique: str | None = None
    concluded: str | None = None
    reasoning: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)  # each has `name` and `arguments`
    path: dict[str, str] = field(default_factory=dict)  # how packgate's own engine computed it

    @property
    def passed(self) -> bool:
        return self.reason is None


@dataclass(frozen=True)
class Generation:
    prompt: str  # the digest of the rendered prompt, since a chat template may print today's date
    tokens: list[int]
    cut_off: bool  # it reached the token limit
    steady: bool
    path: dict[str, str]
    made_at: float
    answer: Answer
    reply: dict[str, Any] | None = None  # in place of tokens, what a runner gave

    def result(self, grade: Grade) -> Result:
        calls = [call.model_dump() for call in self.answer.tool_calls]
        return Result(
            self.answer.text,
            self.tokens,
            grade.reason,
            grade.detail,
            self.steady,
            reasoning=self.answer.reasoning,
            tool_calls=calls,
            path=self.path,
        )


_GENERATION = TypeAdapter(Generation)


def generation_key(
    suite: Opened, task: Task, temperature: float = 0, sample: int = 0, limit: int | None = None
) -> str:
    """The pack's digest covers the rest: its weights, its template with its options, and its decoding."""
    return digest(
        [task.chat, task.tools, suite.max_new_tokens, suite.stop, float(temperature), sample, limit]
    )


def grade_key(suite: Opened, task: Task, answer: Answer, cut_off: bool) -> str:
    """A task's id, split, tags and group change no grade, unless a script reads them."""
    assert suite.grader
    unread = {"split"} if suite.grader == "script" else {"id", "split", "tags", "group"}
    content = {name: value for name, value in task.row().items() if name not in unread}
    database = sql.database(task.database, suite.assets).name if suite.grader == "sql" else None
    grader = [suite.grader, graders.version(suite.grader), database, suite.assets.script]
    return digest([grader, content, repr(answer), cut_off])


def results(session: Session, pack_digest: str, asked: Sequence[tuple[Opened, Task]]) -> list[Result | None]:
    """For each task, the greedy answer that a worker last stored, on whatever device and day.

    None where there is no answer, or today's grader and reference have not graded it.
    """
    keys = [generation_key(suite, task) for suite, task in asked]
    stored = generations(session, pack_digest, keys)
    grade_keys = {
        at: grade_key(*asked[at], stored[key].answer, stored[key].cut_off)
        for at, key in enumerate(keys)
        if key in stored
    }
    known = grades(session, grade_keys.values())
    found: list[Result | None] = [None] * len(asked)
    for at, key in grade_keys.items():
        if key in known:
            found[at] = stored[keys[at]].result(known[key])
    return found


def generations(
    session: Session, pack_digest: str, keys: Iterable[str], runtime: str | None = None
) -> dict[str, Generation]:
    """Those of one runtime, or else the newest of any."""
    query = select(CachedResult.question, CachedResult.result).filter_by(digest=pack_digest)
    if runtime is not None:
        query = query.filter_by(runtime=runtime)
    found: dict[str, Generation] = {}
    for chunk in _chunks(keys):
        for key, row in session.exec(query.where(col(CachedResult.question).in_(chunk))):
            if key not in found or row["made_at"] > found[key].made_at:
                found[key] = _GENERATION.validate_python(row)
    return found


def save_generations(
    session: Session, pack_digest: str, runtime: str, by_key: Mapping[str, Generation]
) -> None:
    """In place of what was known."""
    own = {"digest": pack_digest, "runtime": runtime}
    for chunk in _chunks(by_key):
        session.exec(delete(CachedResult).filter_by(**own).where(col(CachedResult.question).in_(chunk)))
        rows = [
            own | {"question": key, "result": _GENERATION.dump_python(by_key[key], mode="json")}
            for key in chunk
        ]
        session.connection().execute(insert(CachedResult), rows)


def grades(session: Session, keys: Iterable[str]) -> dict[str, Grade]:
    query = select(CachedGrade.key, CachedGrade.grade)
    return {
        key: Grade(**row)
        for chunk in _chunks(keys)
        for key, row in session.exec(query.where(col(CachedGrade.key).in_(chunk)))
    }


def save_grades(session: Session, by_key: Mapping[str, Grade]) -> None:
    for chunk in _chunks(by_key):
        session.exec(delete(CachedGrade).where(col(CachedGrade.key).in_(chunk)))
        rows = [{"key": key, "grade": asdict(by_key[key])} for key in chunk]
        session.connection().execute(insert(CachedGrade), rows)


def _chunks(keys: Iterable[str]) -> Iterator[list[str]]:
    remaining = iter(keys)
    while chunk := list(islice(remaining, KEYS_PER_QUERY)):
        yield chunk
