"""What waits for a person."""

from dataclasses import dataclass

from sqlmodel import Session, col, func, select

from packgate import releases
from packgate.jobs import audits, workers
from packgate.packs import packs
from packgate.server.auth.tokens import Caller
from packgate.server.pages import frame, operations
from packgate.storage.tables import Delivery, Job, Model, Pack, Release, Report

WAITING_SHOWN = 5


@dataclass(frozen=True)
class Notice:
    tone: str
    words: str
    link: str
    to: str


def of_model(session: Session, model: Model) -> list[Notice]:
    return [*_about_production(session, model), *_waiting(session, model), *_lapsed(session, model)]


def of_installation(session: Session, caller: Caller) -> list[Notice]:
    notices = []
    if Job.find(session, status="queued") and not workers.alive(session):
        words = "Jobs are queued, and no worker is alive."
        notices.append(Notice("warn", words, "See the workers", frame.url("workers")))
    retrying = select(func.count()).select_from(Delivery).where(operations.DELIVERIES["retrying"])
    if caller.may("admin") and (count := session.exec(retrying).one()):
        words = f"Webhook deliveries that are failing: {count:,}."
        notices.append(Notice("bad", words, "See the deliveries", frame.url("webhooks", status="retrying")))
    return notices


def _about_production(session: Session, model: Model) -> list[Notice]:
    release = Release.find(session, model=model.name, number=model.release)
    if not release:
        return []
    notices = []

    def failed(words: str, report: Report) -> None:
        notices.append(Notice("bad", words, "Open the report", frame.url("reports", report.id)))

    if audit := Report.find(session, pack=release.pack, kind="audit", passed=False):
        failed(f"The production of {model.name} failed its audit, and is still served.", audit)
    if release.kind == "rollback" and release.previous:
        undone = release.number - 1
        if audit := Report.find(session, pack=release.previous, release=undone, kind="audit", passed=False):
            failed(f"The last release of {model.name} failed its audit, and was rolled back.", audit)
    recheck = Report.find(session, pack=release.pack, kind="recheck", release=release.number)
    if recheck and not recheck.passed:
        failed(f"The production of {model.name} no longer passes all of its anchors.", recheck)
    if errors := [job for job in audits.owed(session, model) if job.status == "failed"]:
        words = f"The audit of {model.name} ended in an error. No job promotes until a retry has a verdict."
        notices.append(Notice("bad", words, "See the error", frame.url("jobs", errors[-1].id)))
    return notices


def _waiting(session: Session, model: Model) -> list[Notice]:
    """A variant waits by itself only where its pack is production."""
    production, _ = packs.production(session, model.name)
    passing = (
        select(Pack, Report.id)
        .select_from(Model)
        .join(Report, packs.passes_now())
        .join(Pack, col(Pack.id) == Report.pack)
        .where(Model.name == model.name, col(Pack.collected_at).is_(None))
        .where(col(Pack.variant).is_(None) | (col(Pack.parent) == (production.id if production else "")))
    )
    notices = []
    for pack, report in session.exec(passing.order_by(col(Report.seq).desc())).all():
        if releases.standing(session, pack) == "waiting":
            what = f"The variant {pack.variant}" if pack.variant else pack.id
            words = f"{what} of {model.name} passed the gate, and waits to be promoted."
            notices.append(Notice("warn", words, "Review it", frame.url("reports", report)))
        if len(notices) == WAITING_SHOWN:
            break
    return notices


def _lapsed(session: Session, model: Model) -> list[Notice]:
    """The last pack that waited, if a change to the gate or to a suite has since ended its pass."""
    report = Report.find(session, model=model.name, release=model.release, kind="gate", passed=True)
    if not report:
        return []
    pack = packs.get(session, report.pack)
    if pack.variant and pack.parent:
        pack = packs.get(session, pack.parent)
    if pack.collected_at or releases.standing(session, pack) != "passed earlier":
        return []
    words = f"{pack.id} of {model.name} passed, but the gate or its tasks have changed since."
    return [Notice("warn", words, "Gate it again", frame.url("packs", pack.id))]
