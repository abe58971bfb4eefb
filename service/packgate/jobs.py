"""A job's states. A claim raises its attempt number, and every later write shows that number."""

from datetime import timedelta
from typing import Any, Literal

from sqlmodel import Session, col, select

from packgate import gates, webhooks
from packgate.errors import Conflict, NotFound
from packgate.tables import UNFINISHED, Job, Progress, now

MAX_FAULTS = 3

Kind = Literal["import", "surgery", "training", "gate", "audit", "recheck", "rollouts", "chunk"]
MAKING_A_PACK = ("import", "surgery", "training")


class Superseded(Exception):
    """The job was cancelled, or taken from this worker."""


def submit(
    session: Session, kind: Kind, model: str, request: dict[str, Any], actor: str, **links: Any
) -> Job:
    session.add(job := Job(kind=kind, model=model, request=request, actor=actor, **links))
    record(session, job)
    return job


def get(session: Session, id: str) -> Job:
    if not (job := session.exec(select(Job).where(Job.id == id)).first()):
        raise NotFound(f"There is no job {id!r}.")
    return job


def all_unfinished(session: Session) -> list[Job]:
    return list(session.exec(select(Job).where(col(Job.status).in_(UNFINISHED)).order_by(col(Job.seq))))


def next_to_run(session: Session) -> Job | None:
    """The oldest queued job that need not wait for its chunks, or for its model's surgery or audit."""
    unfinished = all_unfinished(session)
    in_surgery = {job.model for job in unfinished if (job.kind, job.status) == ("surgery", "running")}
    in_audit = {job.model for job in unfinished if job.kind == "audit"}
    waiting = dict.fromkeys(MAKING_A_PACK, in_audit) | {"surgery": in_surgery | in_audit}
    with_open_chunks = {job.parent for job in unfinished}
    for job in unfinished:
        if (
            job.status == "queued"
            and job.model not in waiting.get(job.kind, ())
            and job.id not in with_open_chunks
        ):
            return job
    return None


def children(session: Session, job: Job) -> list[Job]:
    return list(session.exec(select(Job).filter_by(parent=job.id).order_by(col(Job.seq))))


def claim(session: Session, lease_seconds: float) -> Job | None:
    if job := next_to_run(session):
        job.status, job.attempt = "running", job.attempt + 1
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


def cancel(session: Session, id: str) -> Job:
    job = get(session, id)
    if job.kind == "audit" and job.status in UNFINISHED:
        raise Conflict("An audit is part of the gate, and cannot be cancelled.")
    if job.status in UNFINISHED:
        finish(session, job, "cancelled")
    elif job.status != "cancelled":
        raise Conflict(f"The job has already {job.status}.")
    return job


def finish(
    session: Session, job: Job, status: Literal["succeeded", "failed", "cancelled"], error: str | None = None
) -> None:
    job.status, job.error, job.finished_at, job.leased_until = status, error, now(), None
    outcome = job.model_dump(
        include={"kind", "model", "pack", "dataset", "verdict", "promoted", "note", "error"}
    )
    record(session, job, **outcome)
    if job.parent:
        _tell_parent(session, job, get(session, job.parent))
        return
    webhooks.emit(session, f"job.{status}", {"job": job.id, **outcome})
    for chunk in children(session, job):
        if chunk.status in UNFINISHED:
            finish(session, chunk, "cancelled")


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
    session.add(Progress(job=job.id, data={"status": job.status, "stage": job.stage, **facts}))
