"""Which workers are alive."""

from datetime import timedelta

from sqlmodel import Session, col, delete, select

from packgate.storage.tables import Job, Worker, now


def beat(session: Session, own: Worker, seconds: float) -> Worker:
    session.exec(delete(Worker).where(col(Worker.alive_until) < now() - timedelta(days=1)))
    row = Worker.find(session, id=own.id) or Worker(**own.model_dump(exclude={"seq"}))
    session.add(row)
    row.alive_until = now() + timedelta(seconds=seconds)
    return row


def leave(session: Session, id: str) -> None:
    session.exec(delete(Worker).filter_by(id=id))


def alive(session: Session) -> list[tuple[Worker, list[str]]]:
    """Newest first, each with the jobs that it runs."""
    running = session.exec(select(Job.worker, Job.id).filter_by(status="running")).all()
    found = session.exec(select(Worker).where(Worker.alive_until > now()).order_by(col(Worker.seq).desc()))
    return [(worker, [job for holder, job in running if holder == worker.id]) for worker in found]


def any_free(session: Session) -> bool:
    return any(not running for _, running in alive(session))
