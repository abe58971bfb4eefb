"""A job's states. A claim raises its attempt number, and every later write shows that number."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any, Literal

import structlog
from sqlmodel import Session, col, exists, select
from sqlmodel.sql.expression import SelectOfScalar

from packgate.core.errors import Busy, Conflict, NotFound
from packgate.gate import gates
from packgate.schemas import events, requests
from packgate.storage import changes, outbox
from packgate.storage.tables import UNFINISHED, Job, Progress, now

MAX_FAULTS = 3
MAX_QUEUED = 1000

MAKING_A_PACK = ("import", "surgery", "training")
SHORT = ("audit", "recheck", "gate", "try")
_ENDINGS: dict[str, events.JobEnding] = {
    "succeeded": "job.succeeded",
    "failed": "job.failed",
    "cancelled": "job.cancelled",
}

log = structlog.get_logger(__name__)


class Superseded(Exception):
    """The job was cancelled, or taken from this worker."""


def submit(session: Session, model: str, request: requests.Request, actor: str, **links: Any) -> Job:
    job = Job(kind=request.kind, model=model, request=request.stored(), actor=actor, **links)
    session.add(job)
    record(session, job)
    return job


def request_of(job: Job) -> requests.Request:
    return requests.KINDS[job.kind].model_validate(job.request)


def get(session: Session, id: str) -> Job:
    if not (job := Job.find(session, id=id)):
        raise NotFound(f"There is no job {id!r}.")
    return job


def newest_to_make(session: Session, pack: str) -> Job | None:
    query = select(Job).filter_by(pack=pack, status="succeeded").where(col(Job.kind).in_(MAKING_A_PACK))
    return session.exec(query.order_by(col(Job.seq).desc())).first()


def all_unfinished(session: Session) -> list[Job]:
    return list(session.exec(select(Job).where(col(Job.status).in_(UNFINISHED)).order_by(col(Job.seq))))


def require_room(session: Session) -> None:
    """For jobs that users ask for. An audit, or the recheck after a rollback, is never refused."""
    queued = select(Job.seq).filter_by(status="queued", parent=None).offset(MAX_QUEUED - 1).limit(1)
    if session.exec(queued).first():
        raise Busy(f"{MAX_QUEUED:,} jobs are queued, which is the limit. Wait, or cancel some.")


def _ready() -> SelectOfScalar[Job]:
    """Queued jobs that need not wait for their chunks, or for their model's surgery or audit."""
    job, other = Job.__table__.c, Job.__table__.alias().c  # type: ignore[attr-defined]
    is_open = other.status.in_(UNFINISHED)
    audit = exists().where(is_open, other.kind == "audit", other.model == job.model)
    surgery = exists().where(other.status == "running", other.kind == "surgery", other.model == job.model)
    chunks = exists().where(other.parent == job.id, is_open)
    return select(Job).where(
        job.status == "queued",
        job.kind.not_in(MAKING_A_PACK) | ~audit,
        (job.kind != "surgery") | ~surgery,
        (job.kind != "rollouts") | ~chunks,
    )


_OLDEST = _ready().order_by(col(Job.seq)).limit(1)
_OLDEST_SHORT = _OLDEST.where(col(Job.kind).in_(SHORT))


def next_short(session: Session, but: Collection[str] = ()) -> Job | None:
    return session.exec(_OLDEST_SHORT.where(col(Job.id).not_in(but)) if but else _OLDEST_SHORT).first()


def next_to_run(session: Session) -> Job | None:
    oldest = session.exec(_OLDEST).first()
    return oldest and (next_short(session) or oldest)


def children(session: Session, job: Job) -> list[Job]:
    return list(session.exec(select(Job).filter_by(parent=job.id).order_by(col(Job.seq))))


def claim(session: Session, job: Job | None, worker: str, lease_seconds: float) -> Job | None:
    if job:
        job.status, job.attempt, job.worker = "running", job.attempt + 1, worker
        if job.release is None:
            job.release = gates.get_model(session, job.model).release
        extend_lease(job, lease_seconds)
        record(session, job)
    return job


def held(session: Session, id: str, attempt: int) -> Job:
    job = get(session, id)
    if (job.status, job.attempt) != ("running", attempt):
        raise Superseded
    return job


def attempt_name(job: Job) -> str:
    return f"{job.id}.{job.attempt}"


def extend_lease(job: Job, seconds: float) -> None:
    job.leased_until = now() + timedelta(seconds=seconds)


def expired(session: Session) -> list[Job]:
    return list(session.exec(select(Job).where(Job.status == "running", col(Job.leased_until) < now())))


def fault(session: Session, job: Job, cause: str) -> None:
    """The machine failed, which says nothing about the pack."""
    job.faults += 1
    if job.faults >= MAX_FAULTS:
        finish(session, job, "failed", f"Gave up after {MAX_FAULTS} attempts. {cause}")
    else:
        requeue(session, job, cause)


def requeue(session: Session, job: Job, cause: str) -> None:
    job.status, job.leased_until = "queued", None
    record(session, job, message=cause)


def cancel(session: Session, id: str, actor: str) -> Job:
    job = get(session, id)
    if job.kind == "audit" and job.status in UNFINISHED:
        raise Conflict("An audit is part of the gate, and cannot be cancelled.")
    if job.status in UNFINISHED:
        finish(session, job, "cancelled")
        changes.record(session, actor, "job.cancelled", job.model, job=id)
    elif job.status != "cancelled":
        raise Conflict(f"The job has already {job.status}.")
    return job


def finish(
    session: Session, job: Job, status: Literal["succeeded", "failed", "cancelled"], error: str | None = None
) -> None:
    job.status, job.finished_at, job.leased_until = status, now(), None
    # It may quote a user's text, and PostgreSQL stores neither NUL nor half a character.
    job.error = error and error.replace("\0", "").encode(errors="backslashreplace").decode()
    outcome = events.Outcome(
        kind=job.kind,
        model=job.model,
        pack=job.pack,
        dataset=job.dataset,
        verdict=job.verdict,
        promoted=job.promoted,
        note=job.note,
        error=job.error,
    )
    record(session, job, **outcome)
    if job.parent:
        _tell_parent(session, job, get(session, job.parent))
        return
    _announce(session, job, _ENDINGS[status], outcome)
    for chunk in children(session, job):
        if chunk.status in UNFINISHED:
            finish(session, chunk, "cancelled")


def _announce(session: Session, job: Job, ending: events.JobEnding, outcome: events.Outcome) -> None:
    release = gates.get_model(session, job.model).release
    outbox.emit(session, events.JobEvent(type=ending, data={"job": job.id, "release": release, **outcome}))
    if job.kind == "audit" and job.pack and job.error:
        unaudited = events.Unaudited(
            model=job.model, release=job.request["release"], pack=job.pack, job=job.id, error=job.error
        )
        outbox.emit(session, events.AuditEvent(type="pack.unaudited", data=unaudited))


def _tell_parent(session: Session, chunk: Job, parent: Job) -> None:
    if parent.status not in UNFINISHED:
        return
    if chunk.status == "succeeded":
        statuses = session.exec(select(Job.status).filter_by(parent=parent.id)).all()
        record(session, parent, what="chunks", done=statuses.count("succeeded"), total=len(statuses))
    else:
        finish(
            session,
            parent,
            "failed",
            f"Its chunk {chunk.id} did not finish. {chunk.error or 'It was cancelled.'}",
        )


def record(session: Session, job: Job, **facts: Any) -> None:
    session.flush()
    Progress.append(session, job=job.id, data={"status": job.status, "stage": job.stage, **facts})
    if "done" not in facts:
        said = {name: facts[name] for name in ("message", "verdict", "error") if facts.get(name)}
        log.info(f"job {job.status}", job=job.id, attempt=job.attempt, kind=job.kind, stage=job.stage, **said)
