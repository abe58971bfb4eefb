"""The life of a job: capture, curriculum, train, merge, gate, promote or reject, audit."""

from typing import Any

from sqlmodel import Session, select

from packgate import releases
from packgate.core.errors import Conflict
from packgate.gate import gates, verdicts
from packgate.jobs import audits, jobs
from packgate.packs import lineage, packs
from packgate.schemas import events
from packgate.schemas.requests import (
    ChunkRequest,
    ImportRequest,
    PinnedRollouts,
    ReleaseRequest,
    Request,
    SurgeryRequest,
    TrainingRequest,
)
from packgate.storage import outbox
from packgate.storage.tables import Job, Pack, Release, Report
from packgate_workers import packing
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import reporting, rollouts
from packgate_workers.evaluation.reporting import Trial
from packgate_workers.surgery import curriculum, surgery
from packgate_workers.training import finetuning
from packgate_workers.training.long_run import Trained


def run(attempt: Attempt) -> None:
    job, request = attempt.job, jobs.request_of(attempt.job)
    # These two make a dataset, and no pack.
    if isinstance(request, ChunkRequest):
        return rollouts.run_chunk(attempt)
    if isinstance(request, PinnedRollouts):
        return rollouts.merge_chunks(attempt)

    pack = _pack(attempt, request)
    with attempt.read() as session:
        trial = _trial(session, job, request, pack)
    attempt.stage(trial.kind)
    report = reporting.report(attempt, trial)

    with attempt.write() as (session, job):
        report = trial.stored_report(session) or report
        session.add(report)
        session.flush()
        job.report, job.verdict = report.id, report.verdict
        if job.kind == "audit":
            job.note = _roll_back_if_failed(session, job, report)
        elif job.kind in jobs.MAKING_A_PACK:
            job.note = _promote_or_reject(session, job, trial, report, packs.findings(attempt.store, report))
        jobs.finish(session, job, "succeeded")


def _pack(attempt: Attempt, request: Request) -> Pack:
    if attempt.job.pack:  # it was given one, or an earlier attempt got this far
        with attempt.read() as session:
            return packs.get(session, attempt.job.pack)
    if isinstance(request, ImportRequest):
        return packing.imported(attempt, request)
    if isinstance(request, TrainingRequest):
        return packing.from_training(attempt, finetuning.train(attempt, request))
    assert isinstance(request, SurgeryRequest)
    return packing.from_training(attempt, _surgery(attempt, request))


def _surgery(attempt: Attempt, request: SurgeryRequest) -> Trained:
    attempt.stage("capture")
    captured = curriculum.capture(attempt, request)
    attempt.stage("curriculum")
    lessons = curriculum.build(attempt, captured, request)
    attempt.stage("train", curriculum=lessons.dataset.stats)
    return surgery.train(attempt, captured.base, lessons, request.recipe)


def _trial(session: Session, job: Job, request: Request, pack: Pack) -> Trial:
    if not isinstance(request, ReleaseRequest):
        production, number = packs.production(session, job.model)
        return Trial("gate", pack, production, gates.current(session, job.model), number)
    release = session.exec(select(Release).filter_by(model=job.model, number=request.release)).one()
    replaced = packs.get(session, release.previous) if release.previous else None
    gate = gates.version(session, job.model, request.gate_version)
    # A recheck compares the pack with its own earlier answers.
    return Trial(job.kind, pack, replaced if job.kind == "audit" else pack, gate, release.number)


def _promote_or_reject(
    session: Session, job: Job, trial: Trial, report: Report, found: dict[str, Any]
) -> str | None:
    """Why the pack was not promoted, or None if it was."""
    if not report.passed:
        rejected = events.Rejected(
            model=report.model,
            release=report.release,
            pack=report.pack,
            digest=trial.candidate.digest,
            verdict=report.verdict,
            job=job.id,
        )
        outbox.emit(session, events.RejectionEvent(type="pack.rejected", data=rejected))
        return f"Its verdict is {report.verdict}, and the gate accepts {trial.rules.accept}."
    model = gates.get_model(session, job.model)
    if job.release != model.release:
        return f"Production moved from release {job.release} to {model.release} while the job ran."
    if packs.first_release(session, trial.candidate.id):
        return "This model has released the same digest before."
    if job.kind == "surgery" and not verdicts.gained(found):
        return "It fixed no failure and won no holdout task."
    waits = f"It passed, and waits for POST /packs/{report.pack}/promote."
    if source := lineage.rolled_back_source(session, trial.candidate):
        return f"It has, or was built on, the weights of {source}, which was rolled back. {waits}"
    if unfinished := audits.owed(session, model):
        return f"Production's audit has no verdict yet: see {unfinished[-1].id}. {waits}"
    if trial.rules.approve or not job.request["promote"]:
        return waits
    try:
        releases.promote(session, trial.candidate, job.actor, f"{job.kind} {job.id}")
    except Conflict as stale:
        return str(stale)
    job.promoted = True
    return None


def _roll_back_if_failed(session: Session, job: Job, report: Report) -> str | None:
    if report.passed:
        return None
    try:
        releases.roll_back(
            session, job.model, report.pack, None, "audit", f"It failed the audit {report.id}."
        )
    except Conflict as reason:
        return f"It failed its audit, and was not rolled back. {reason}"
    return "It failed its audit, and was rolled back."
