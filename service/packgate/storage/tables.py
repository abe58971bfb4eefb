"""The database, which owns all state. Invariants live here as keys, indexes and checks."""

import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from typing import Any, Self

from sqlalchemy import (
    JSON,
    CheckConstraint,
    ForeignKeyConstraint,
    Index,
    UniqueConstraint,
    bindparam,
    false,
    insert,
    text,
)
from sqlmodel import Field, Session, SQLModel, col, select
from sqlmodel.sql.expression import SelectOfScalar

from packgate.schemas.files import File

SQLModel.metadata.naming_convention = {
    "pk": "pk_%(table_name)s",
    "fk": "fk_%(table_name)s_%(column_0_N_name)s",
    "uq": "uq_%(table_name)s_%(column_0_N_name)s",
    "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    "ck": "ck_%(table_name)s_%(constraint_name)s",
}

UNFINISHED = ("queued", "running")


def now() -> datetime:
    return datetime.now(UTC)


def _id(prefix: str) -> Any:
    return Field(default_factory=lambda: f"{prefix}_{secrets.token_hex(8)}", unique=True)


def _json(**options: Any) -> Any:
    return Field(sa_type=JSON, nullable=False, **options)


def _partial(name: str, *columns: str, where: str) -> Index:
    return Index(name, *columns, unique=True, sqlite_where=text(where), postgresql_where=text(where))


def _listed_by(*columns: str) -> list[Index]:
    return [Index(None, column, "seq") for column in columns]


class Listed(SQLModel):
    """`seq` orders a list and is its cursor."""

    seq: int | None = Field(default=None, primary_key=True)
    created_at: datetime = Field(default_factory=now)

    @classmethod
    def find(cls, session: Session, /, **equal: str | int) -> Self | None:
        """The newest row that has these values."""
        return session.exec(_newest(cls, *equal), params=equal).first()

    @classmethod
    def append(cls, session: Session, /, **values: Any) -> Mapping[str, Any]:
        """Insert a row at once, and give its values. It takes a third of the time of adding an object."""
        return session.connection().execute(_insert(cls), values).last_inserted_params()  # type: ignore[return-value]


_insert = cache(insert)


@cache
def _newest(table: type[Listed], *columns: str) -> SelectOfScalar[Any]:
    """Building a query takes longer than running it."""
    query = select(table).filter_by(**{column: bindparam(column) for column in columns})
    return query.order_by(col(table.seq).desc()).limit(1)


class Noted(Listed):
    """What people write about it."""

    description: str = Field(default="", sa_column_kwargs={"server_default": ""})
    labels: dict[str, str] = _json(default_factory=dict, sa_column_kwargs={"server_default": "{}"})


class Installation(SQLModel, table=True):
    """One row, which the store names too. A backup leaves it out."""

    id: str = Field(primary_key=True)


class Token(Listed, table=True):
    id: str = _id("token")
    name: str
    sha256: str = Field(unique=True)
    scopes: list[str] = _json()
    revoked_at: datetime | None = None


class Suite(Listed, table=True):
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: str
    version: int
    grader: str
    digest: str
    file: str  # its tasks, in the store
    databases: dict[str, str] = _json()
    script: str | None = None
    tasks: int
    holdout: int
    # How its files are read, and how its tasks are answered.
    options: dict[str, Any] = _json(default_factory=dict, sa_column_kwargs={"server_default": "{}"})


class Dataset(Listed, table=True):
    __table_args__ = (Index(None, "name"), Index(None, "digest"))

    name: str
    digest: str  # of its file in the store
    rows: int
    stats: dict[str, Any] = _json(default_factory=dict)


class Endpoint(Listed, table=True):
    name: str = Field(unique=True)
    url: str
    model: str
    key: str | None
    max_tokens: int
    timeout_seconds: float


class LoopVersion(Listed, table=True):
    __table_args__ = (UniqueConstraint("name", "version"),)

    name: str
    version: int
    roles: dict[str, Any] = _json()


class Model(Noted, table=True):
    """Production is the pack of release number `release`."""

    name: str = Field(unique=True)
    gate_version: int = 0
    release: int = 0


class Gate(Listed, table=True):
    __table_args__ = (UniqueConstraint("model", "version"),)

    model: str = Field(foreign_key="model.name")
    version: int
    rules: dict[str, Any] = _json()
    suites: dict[str, int] = _json()  # name to version
    loops: dict[str, int] = _json()
    waivers: list[dict[str, Any]] = _json(default_factory=list, sa_column_kwargs={"server_default": "[]"})
    is_default: bool
    actor: str


class Pack(Noted, table=True):
    __table_args__ = (UniqueConstraint("model", "digest"), *_listed_by("model", "parent"))

    id: str = _id("pack")
    model: str = Field(foreign_key="model.name")
    digest: str
    files: list[File] = _json()
    dtype: str
    decoding: dict[str, Any] = _json()
    parent: str | None = Field(default=None, foreign_key="pack.id")
    source: str | None = None
    adapter: list[File] = _json(default_factory=list)
    recipe: dict[str, Any] | None = _json(default=None)
    dataset: str | None = None
    versions: dict[str, str] = _json()
    training: str | None = None  # in the store: its loss curve
    trained_on: str  # in the store: fingerprints of all that it and its ancestors were trained on
    job: str
    pinned: bool = Field(default=False, sa_column_kwargs={"server_default": false()})
    collected_at: datetime | None = None  # when gc took its weights
    variant: str | None = None  # its name, if this is its parent in another form, such as quantised


class Report(Listed, table=True):
    __table_args__ = (
        _partial(
            "one_report_per_trial", "pack", "gate_version", "release", "kind", where="kind != 'recheck'"
        ),
        *_listed_by("model"),
        Index(None, "model", "release"),
        UniqueConstraint("id", "pack", "passed"),
        ForeignKeyConstraint(["model", "gate_version"], ["gate.model", "gate.version"]),
        CheckConstraint("kind IN ('gate', 'audit', 'recheck')", "kind"),
        CheckConstraint("verdict IN ('SHIP', 'WEAK_PASS', 'BASELINE') OR NOT passed", "verdict"),
    )

    id: str = _id("report")
    kind: str
    model: str
    pack: str = Field(foreign_key="pack.id", index=True)
    gate_version: int
    release: int
    verdict: str
    passed: bool
    holdouts: list[str] = _json()  # digests, to count the candidates that each has met
    file: str  # its findings, in the store


class Release(Listed, table=True):
    __table_args__ = (
        UniqueConstraint("model", "number"),
        *_listed_by("model", "pack"),
        # A rollback names the report that first let its pack in, so no release lacks a passing one.
        ForeignKeyConstraint(["report", "pack", "passed"], ["report.id", "report.pack", "report.passed"]),
        CheckConstraint("passed", "passed"),
        CheckConstraint("kind IN ('promote', 'rollback')", "kind"),
    )

    model: str = Field(foreign_key="model.name")
    number: int
    pack: str
    previous: str | None = Field(foreign_key="pack.id")
    report: str
    passed: bool = True
    kind: str
    actor: str
    reason: str | None


class ServedVariant(Listed, table=True):
    """A variant that is served wherever its pack is. The newest row for a pack and a name holds."""

    __table_args__ = (
        *_listed_by("pack"),
        ForeignKeyConstraint(["report", "variant", "passed"], ["report.id", "report.pack", "report.passed"]),
        CheckConstraint("passed", "passed"),
    )

    pack: str = Field(foreign_key="pack.id")
    name: str
    variant: str
    report: str
    passed: bool = True
    actor: str


class Job(Listed, table=True):
    __table_args__ = (
        _partial("one_surgery_per_model", "model", where="status = 'running' AND kind = 'surgery'"),
        *_listed_by("model", "status"),
        Index(None, "status", "kind", "model"),
        Index(None, "pack", "kind"),
        CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", "status"),
        CheckConstraint("(status IN ('queued', 'running')) = (finished_at IS NULL)", "finished"),
    )

    id: str = _id("job")
    kind: str
    model: str = Field(foreign_key="model.name")
    request: dict[str, Any] = _json()
    actor: str
    status: str = "queued"
    stage: str | None = None
    attempt: int = 0
    faults: int = 0
    worker: str | None = None  # of its last attempt
    leased_until: datetime | None = None
    release: int | None = None  # the one that it started from
    pack: str | None = Field(default=None, foreign_key="pack.id")
    parent: str | None = Field(default=None, foreign_key="job.id", index=True)  # of a chunk
    output: str | None = None  # in the store: a chunk's rollouts
    dataset: str | None = None
    report: str | None = Field(default=None, foreign_key="report.id")
    verdict: str | None = None
    promoted: bool = False
    note: str | None = None
    error: str | None = None
    finished_at: datetime | None = None


class Progress(Listed, table=True):
    job: str = Field(foreign_key="job.id", index=True)
    data: dict[str, Any] = _json()


class Webhook(Listed, table=True):
    id: str = _id("webhook")
    url: str
    events: list[str] = _json()
    format: str = Field(default="standard", sa_column_kwargs={"server_default": "standard"})
    secret: str
    old_secret: str | None = None
    old_secret_until: datetime | None = None
    after_event: int = Field(default=0, sa_column_kwargs={"server_default": "0"})  # a `seq`


class Event(Listed, table=True):
    id: str = _id("event")
    type: str
    data: dict[str, Any] = _json()


class Delivery(Listed, table=True):
    __table_args__ = (UniqueConstraint("webhook", "event"), *_listed_by("webhook"))

    webhook: str = Field(foreign_key="webhook.id", ondelete="CASCADE")
    event: str = Field(foreign_key="event.id")
    attempts: int = 0
    due_at: datetime | None = Field(default_factory=now, index=True)
    delivered_at: datetime | None = None
    error: str | None = None


class Worker(Listed, table=True):
    id: str = _id("worker")
    host: str
    pid: int
    device: str | None = None
    alive_until: datetime = Field(default_factory=now)


class Change(Listed, table=True):
    __table_args__ = (*_listed_by("subject"),)

    actor: str
    action: str
    subject: str
    detail: dict[str, Any] = _json()


class Sweep(Listed, table=True):
    """The files that a gc is removing. Until its lease ends, no new pack may name one."""

    files: list[str] = _json()
    until: datetime


class BrowserSession(SQLModel, table=True):
    """A browser's cookie, or a link that can be exchanged for one, once."""

    __tablename__ = "visit"

    sha256: str = Field(primary_key=True)
    token: str = Field(foreign_key="token.id")
    is_link: bool
    expires_at: datetime


class CachedResult(SQLModel, table=True):
    digest: str = Field(primary_key=True)  # of the pack
    question: str = Field(primary_key=True)
    runtime: str = Field(primary_key=True)
    result: dict[str, Any] = _json()


class CachedGrade(SQLModel, table=True):
    key: str = Field(primary_key=True)  # of the grader, the task and the answer
    grade: dict[str, Any] = _json()


class Reply(SQLModel, table=True):
    """What a POST answered, for when its Idempotency-Key comes again."""

    token: str = Field(primary_key=True, foreign_key="token.id")
    key: str = Field(primary_key=True)
    request: str
    body: dict[str, Any] = _json()
