"""An audit that ends in an error has said nothing, so its pack stays unaudited until one ends well."""

from datetime import timedelta

from sqlmodel import Session, col, select

from packgate.gate import gates
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.requests import AuditRequest
from packgate.storage.tables import UNFINISHED, Job, Model, Report, now

FIRST_PAUSE = timedelta(seconds=15)
LONGEST_PAUSE = timedelta(hours=1)


def queue(session: Session, model: Model, pack: str, actor: str) -> Job | None:
    """For the model's current release, if its gate has an audit."""
    if not _has_audit(session, model):
        return None
    request = AuditRequest(release=model.release, gate_version=model.gate_version)
    return jobs.submit(session, model.name, request, actor, pack=pack)


def distrusts(session: Session, pack: str) -> bool:
    """Whether the pack failed an audit, or its last one ended in an error."""
    if Report.find(session, pack=pack, kind="audit", passed=False):
        return True
    ended = [job for job in _of_pack(session, pack) if job.status not in UNFINISHED]
    return bool(ended) and ended[-1].status == "failed"


def owed(session: Session, model: Model) -> list[Job]:
    """The audits of the current release, oldest first, while the gate wants one and none has a verdict."""
    production, _ = packs.production(session, model.name)
    if not production:
        return []
    tried = [job for job in _of_pack(session, production.id) if job.request["release"] == model.release]
    if not tried or tried[-1].status == "succeeded" or not _has_audit(session, model):
        return []
    return tried


def due_again(session: Session) -> list[tuple[Model, Job]]:
    """Each failed audit whose pause is over. A change to the gate, which may be the cure, ends the pause."""
    with_failure = select(Job.model).filter_by(status="failed", kind="audit")
    due = []
    for model in session.exec(select(Model).where(col(Model.name).in_(with_failure))).all():
        tried = owed(session, model)
        if not tried or not tried[-1].finished_at:
            continue
        last = tried[-1]
        pause = min(FIRST_PAUSE * 2 ** min(len(tried) - 1, 20), LONGEST_PAUSE)
        if last.request["gate_version"] != model.gate_version or now() >= tried[-1].finished_at + pause:
            due.append((model, last))
    return due


def retry_due(session: Session) -> None:
    for model, failed in due_again(session):
        assert failed.pack
        queue(session, model, failed.pack, failed.actor)


def _has_audit(session: Session, model: Model) -> bool:
    return any(check.when == "after" for check in gates.rules(session, model.name).checks)


def _of_pack(session: Session, pack: str) -> list[Job]:
    return list(session.exec(select(Job).filter_by(pack=pack, kind="audit").order_by(col(Job.seq))))
