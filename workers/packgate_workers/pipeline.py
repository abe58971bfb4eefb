"""The life of a job: capture, curriculum, train, merge, gate, promote or reject, audit."""

from sqlmodel import Session, select

from packgate import releases
from packgate.core.errors import Conflict
from packgate.gate import gates, verdicts
from packgate.jobs import audits, jobs
from packgate.packs import lineage, packs, variants
from packgate.schemas import events
from packgate.schemas.requests import (
    ChunkRequest,
    ImportRequest,
    PinnedRollouts,
    ReleaseRequest,
    Request,
    SurgeryRequest,
    TrainingRequest,
    TryRequest,
    VariantRequest,
)
from packgate.storage import outbox
from packgate.storage.tables import Job, Pack, Release, Report
from packgate_workers import packing
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import reporting, rollouts, trying
from packgate_workers.evaluation.reporting import Trial
from packgate_workers.packing import variants as variant_packing
from packgate_workers.surgery import curriculum, surgery
from packgate_workers.training import finetuning
from packgate_workers.training.long_run import Trained


def run(attempt: Attempt) -> None:
    try:
        _run(attempt)
        attempt.keep_production_loaded()
    finally:
        attempt.release()


def _run(attempt: Attempt) -> None:
    job, request = attempt.job, jobs.request_of(attempt.job)
    # These two make a dataset, and no pack.
    if isinstance(request, ChunkRequest):
        return rollouts.run_chunk(attempt)
    if isinstance(request, PinnedRollouts):
        return rollouts.merge_chunks(attempt)

    pack = _pack(attempt, request)
    if isinstance(request, TryRequest):
        return trying.run(attempt, request, pack)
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
        elif job.kind == "variant":
            job.note = _promote_or_reject_variant(attempt, session, job, pack, report)
        elif job.kind in jobs.MAKING_A_PACK:
            job.note = _promote_or_reject(attempt, session, job, pack, report)
        if report.kind == "gate" and report.passed and not pack.variant:
            _queue_variants(attempt, session, job, pack)
        jobs.finish(session, job, "succeeded")


def _pack(attempt: Attempt, request: Request) -> Pack:
    if attempt.job.pack:  # it was given one, or an earlier attempt got this far
        with attempt.read() as session:
            return packs.get(session, attempt.job.pack)
    if isinstance(request, ImportRequest):
        return packing.imported(attempt, request)
    if isinstance(request, VariantRequest):
        return variant_packing.stored(attempt, request)
    if isinstance(request, TrainingRequest):
        trained = finetuning.train(attempt, request)
    else:
        assert isinstance(request, SurgeryRequest)
        trained = _surgery(attempt, request)
    attempt.release()
    return packing.from_training(attempt, trained)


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
        gate = gates.current(session, job.model)
        if pack.variant:
            of, served = variants.pack_of(session, pack), variants.to_replace(session, pack)
            return Trial("gate", pack, of, gate, number, served=served)
        return Trial("gate", pack, production, gate, number)
    release = session.exec(select(Release).filter_by(model=job.model, number=request.release)).one()
    replaced = packs.get(session, release.previous) if release.previous else None
    gate = gates.version(session, job.model, request.gate_version)
    # A recheck compares the pack with its own earlier answers.
    return Trial(job.kind, pack, replaced if job.kind == "audit" else pack, gate, release.number)


def _promote_or_reject(
    attempt: Attempt, session: Session, job: Job, pack: Pack, report: Report
) -> str | None:
    """Why the pack was not promoted, or None if it was."""
    if report.passed:
        return _why_it_waits(attempt, session, job, pack, report) or _promote(session, job, pack)
    rejected = events.Rejected(
        model=report.model,
        release=report.release,
        pack=report.pack,
        digest=pack.digest,
        verdict=report.verdict,
        job=job.id,
    )
    outbox.emit(session, events.RejectionEvent(type="pack.rejected", data=rejected))
    accepted = gates.version(session, report.model, report.gate_version).rules["accept"]
    return f"Its verdict is {report.verdict}, and the gate accepts {accepted}."


def _why_it_waits(attempt: Attempt, session: Session, maker: Job, pack: Pack, report: Report) -> str | None:
    """What keeps a passing pack from being promoted with no person. `maker` is the job that brought it."""
    model = gates.get_model(session, maker.model)
    if maker.release != model.release:
        return f"Production moved from release {maker.release} to {model.release} while the job ran."
    if packs.first_release(session, pack.id):
        return "This model has released the same digest before."
    if maker.kind == "surgery" and not _is_a_gain(attempt, session, pack, report):
        return "It fixed no failure and won no holdout task."
    if source := lineage.rolled_back_source(session, pack):
        return f"It has, or was built on, the weights of {source}, which was rolled back. {_waits(pack)}"
    if unfinished := audits.owed(session, model):
        return f"Production's audit has no verdict yet: see {unfinished[-1].id}. {_waits(pack)}"
    if _needs_a_person(session, maker):
        return _waits(pack)
    if lacking := releases.lacking_variants(session, pack):
        return f"It passed, and will be promoted when its variant {' and '.join(lacking)} has passed too."
    return None


def _is_a_gain(attempt: Attempt, session: Session, pack: Pack, report: Report) -> bool:
    """On another base model, it is a gain to do all that production does."""
    production, _ = packs.production(session, pack.model)
    if production and lineage.root(session, production).id != lineage.root(session, pack).id:
        return True
    return verdicts.has_gained(packs.whole(attempt.store, report))


def _needs_a_person(session: Session, job: Job) -> bool:
    return gates.rules(session, job.model).approve or not job.request["promote"]


def _waits(pack: Pack) -> str:
    return f"It passed, and waits for POST /packs/{pack.id}/promote."


def _promote(session: Session, job: Job, pack: Pack) -> str | None:
    try:
        releases.promote(session, pack, job.actor, f"{job.kind} {job.id}")
    except Conflict as stale:
        return str(stale)
    job.promoted = True
    return None


def _queue_variants(attempt: Attempt, session: Session, job: Job, pack: Pack) -> None:
    """Each has a job of its own, so that a fault in one does not hold up its pack."""
    attached = {
        variant.variant: variant for variant in variants.of(session, pack) if not variant.collected_at
    }
    done = {*variants.passing(session, pack.id), *variants.served(session, pack)}
    for name in dict.fromkeys([*gates.rules(session, job.model).variants, *attached]):
        variant = attached.get(name)
        if name and name not in done and (variant or variant_packing.can_make(attempt, pack, name)):
            request = VariantRequest(name=name, of=pack.id, promote=job.kind in jobs.MAKING_A_PACK)
            jobs.submit(session, job.model, request, job.actor, pack=variant.id if variant else None)


def _promote_or_reject_variant(
    attempt: Attempt, session: Session, job: Job, variant: Pack, report: Report
) -> str | None:
    model, pack = gates.get_model(session, job.model), variants.pack_of(session, variant)
    if not report.passed:
        releases.announce_variant(session, model, variant, report)
        return f"Its verdict is {report.verdict}."
    if releases.standing(session, pack) == "production":
        return _waits(variant) if _needs_a_person(session, job) else _promote(session, job, variant)

    # Its pack may have been waiting for this variant alone.
    maker = jobs.newest_to_make(session, pack.id)
    own_report = packs.report_for(session, pack.id, "gate", model.gate_version, model.release)
    goes_with_it = f"It passed, and will be served when {pack.id} is promoted."
    if not (job.request["promote"] and maker and own_report and own_report.passed):
        return goes_with_it
    if maker.report != own_report.id or _why_it_waits(attempt, session, maker, pack, own_report):
        return goes_with_it
    return _promote(session, job, pack)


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
