"""The life of a job: capture, curriculum, train, merge, gate, promote or reject, audit."""

from typing import Any

from sqlmodel import Session, select

from packgate import releases
from packgate.core.errors import Conflict
from packgate.gate import gates, verdicts
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.requests import ImportRequest, SurgeryRequest, TrainingRequest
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
    job = attempt.job
    if job.kind in ("chunk", "rollouts"):  # these make a dataset, and no pack
        return rollouts.run_chunk(attempt) if job.kind == "chunk" else rollouts.merge_chunks(attempt)

    if job.pack:  # it was given one, or an earlier attempt got this far
        with attempt.read() as session:
            pack = packs.get(session, job.pack)
    elif job.kind == "import":
        pack = packing.imported(attempt, ImportRequest.model_validate(job.request))
    elif job.kind == "training":
        pack = packing.from_training(
            attempt, finetuning.train(attempt, TrainingRequest.model_validate(job.request))
        )
    else:
        pack = packing.from_training(attempt, _surgery(attempt, SurgeryRequest.model_validate(job.request)))

    with attempt.read() as session:
        trial = _trial(session, job, pack)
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


def _surgery(attempt: Attempt, request: SurgeryRequest) -> Trained:
    attempt.stage("capture")
    captured = curriculum.capture(attempt, request)
    attempt.stage("curriculum")
    lessons = curriculum.build(attempt, captured, request)
    attempt.stage("train", curriculum=lessons.dataset.stats)
    return surgery.train(attempt, captured.base, lessons, request.recipe)


def _trial(session: Session, job: Job, pack: Pack) -> Trial:
    if job.kind not in ("audit", "recheck"):
        production, number = packs.production(session, job.model)
        return Trial("gate", pack, production, gates.current(session, job.model), number)
    release = session.exec(select(Release).filter_by(model=job.model, number=job.request["release"])).one()
    replaced = packs.get(session, release.previous) if release.previous else None
    gate = gates.version(session, job.model, job.request["gate_version"])
    # A recheck compares the pack with its own earlier answers.
    return Trial(job.kind, pack, replaced if job.kind == "audit" else pack, gate, release.number)


def _promote_or_reject(
    session: Session, job: Job, trial: Trial, report: Report, found: dict[str, Any]
) -> str | None:
    """Why the pack was not promoted, or None if it was."""
    if not report.passed:
        facts = report.model_dump(include={"model", "pack", "verdict", "release"})
        outbox.emit(session, "pack.rejected", facts | {"digest": trial.candidate.digest, "job": job.id})
        return f"Its verdict is {report.verdict}, and the gate accepts {trial.rules.accept}."
    if job.release != (release := gates.get_model(session, job.model).release):
        return f"Production moved from release {job.release} to {release} while the job ran."
    if packs.first_release(session, trial.candidate.id):
        return "This model has released the same digest before."
    if job.kind == "surgery" and not verdicts.gained(found):
        return "It fixed no failure and won no holdout task."
    if trial.rules.approve or not job.request["promote"]:
        return f"It passed, and waits for POST /packs/{report.pack}/promote."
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
