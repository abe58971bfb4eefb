"""Deleting a dataset, a suite, a pack or a model. Only rows go: `gc` then removes the files they named."""

from collections.abc import Collection, Iterator
from typing import Any

from sqlmodel import Session, col, delete, or_, select, update

from packgate.core.errors import Conflict
from packgate.data import datasets, suites
from packgate.gate import gates
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.requests import PinnedRollouts, SurgeryRequest, TrainingRequest, packs_in
from packgate.schemas.responses.removal import Deleted
from packgate.schemas.roles import Loop
from packgate.storage import changes
from packgate.storage.store import Store
from packgate.storage.tables import (
    CachedResult,
    Dataset,
    Delivery,
    Event,
    Gate,
    Job,
    LoopVersion,
    Model,
    Pack,
    Progress,
    Release,
    Report,
    ServedVariant,
    Suite,
)


def delete_dataset(session: Session, name_or_digest: str, actor: str, *, dry_run: bool = False) -> Deleted:
    """Every upload that has this name, or this digest."""
    datasets.get(session, name_or_digest)
    is_named = or_(Dataset.name == name_or_digest, Dataset.digest == name_or_digest)
    doomed = session.exec(select(Dataset.digest).where(is_named)).all()
    # The same rows may have another name too, and then they stay.
    gone = set(doomed) - set(session.exec(select(Dataset.digest).where(~is_named)))
    what = f"The dataset {name_or_digest!r}"
    for job in jobs.all_unfinished(session):
        if gone.intersection(_datasets_of(job)):
            raise _in_use_by_job(what, job)
    for name, loop in _newest_loops(session).items():
        if loop.planner.answers in gone:
            raise Conflict(f"{what} gives the answers of the loop {name!r}. Change that loop first.")

    was_trained = col(Pack.dataset).in_(gone)
    trained = list(session.exec(select(Pack.id).where(was_trained).order_by(col(Pack.seq))))
    deleted = Deleted(
        kind="dataset", name=name_or_digest, dry_run=dry_run, versions=len(doomed), trained_packs=trained
    )
    if not dry_run:
        session.exec(update(Pack).where(was_trained).values(dataset=None))
        session.exec(update(Job).where(col(Job.dataset).in_(gone)).values(dataset=None))
        session.exec(delete(Dataset).where(is_named))
        _record(session, actor, deleted)
    return deleted


def delete_suite(session: Session, store: Store, name: str, actor: str, *, dry_run: bool = False) -> Deleted:
    """Its versions stay, empty, so that an old gate's version never comes to mean other tasks."""
    suites.get(session, name)
    what = f"The suite {name!r}"
    for gate in gates.naming(session, suite=name):
        raise Conflict(f"{what} is in the gate of {gate.model!r}. Change that gate first.")
    for job in jobs.all_unfinished(session):
        if name in _suites_of(session, job):
            raise _in_use_by_job(what, job)

    versions = session.exec(select(Suite).filter_by(name=name).where(Suite.tasks > 0)).all()
    deleted = Deleted(kind="suite", name=name, dry_run=dry_run, versions=len(versions))
    if not dry_run:
        empty = store.put(b"")
        for suite in session.exec(select(Suite).filter_by(name=name)):
            suite.file, suite.tasks, suite.holdout = empty, 0, 0
            suite.databases, suite.script, suite.options = {}, None, {}
            suite.digest = suites.digest_of(suite)
        _record(session, actor, deleted)
    return deleted


def delete_pack(session: Session, id: str, actor: str, *, dry_run: bool = False) -> Deleted:
    """With its variants and their reports. The jobs that made and gated it stay."""
    pack = packs.get(session, id)
    what = f"The pack {id}"
    if packs.first_release(session, id) or ServedVariant.find(session, variant=id):
        raise Conflict(f"{what} was released, and its model's history names it. gc removes old weights.")
    variants = select(Pack).where(Pack.parent == id, col(Pack.variant).is_not(None))
    doomed = [pack, *session.exec(variants)]
    ids = [one.id for one in doomed]
    _require_unused(session, what, doomed)
    for job in jobs.all_unfinished(session):
        # Until it has merged, an adapter's job may have found its base by name.
        if job.model == pack.model and job.kind == "import" and job.status == "running":
            raise _in_use_by_job(what, job)
    for name, loop in _newest_loops(session).items():
        if id in packs_in(loop):
            raise Conflict(f"{what} has a role in the loop {name!r}. Change that loop first.")

    reports = select(Report.id).where(col(Report.pack).in_(ids))
    deleted = Deleted(kind="pack", name=id, dry_run=dry_run, packs=ids, reports=_count(session, reports))
    if not dry_run:
        session.exec(update(Job).where(col(Job.report).in_(reports)).values(report=None))
        session.exec(update(Job).where(col(Job.pack).in_(ids)).values(pack=None))
        _delete_packs(session, doomed)
        _record(session, actor, deleted)
    return deleted


def delete_model(
    session: Session, name: str, production: str | None, actor: str, *, dry_run: bool = False
) -> Deleted:
    """With all of its history. `production` names the pack that is served, as a sign that this is meant."""
    model = gates.get_model(session, name)
    what = f"The model {name!r}"
    doomed = list(session.exec(select(Pack).filter_by(model=name).order_by(col(Pack.seq))))
    ids = [pack.id for pack in doomed]
    for job in jobs.all_unfinished(session):
        if job.model == name:
            raise _in_use_by_job(what, job)
    _require_unused(session, what, doomed)
    for loop_name, loop in _newest_loops(session).items():
        roles = (loop.planner, loop.fixer, *loop.critics.values())
        others = [gate.model for gate in gates.naming(session, loop=loop_name) if gate.model != name]
        if others and any(role.model == name or role.pack in ids for role in roles):
            raise Conflict(f"{what} has a role in the loop {loop_name!r}, by which {others[0]!r} is gated.")
    served, _ = packs.production(session, name)
    if served and production != served.id and not dry_run:
        raise Conflict(f"{what} serves {served.id}. To delete it even so, name that pack as `production`.")

    own_jobs = select(Job.id).filter_by(model=name)
    deleted = Deleted(
        kind="model",
        name=name,
        dry_run=dry_run,
        packs=ids,
        reports=_count(session, select(Report.id).filter_by(model=name)),
        releases=model.release,
        jobs=_count(session, own_jobs),
    )
    if not dry_run:
        is_announcement = col(Event.data)["model"].as_string() == name
        session.exec(delete(Delivery).where(col(Delivery.event).in_(select(Event.id).where(is_announcement))))
        session.exec(delete(Event).where(is_announcement))
        session.exec(delete(Progress).where(col(Progress.job).in_(own_jobs)))
        session.exec(delete(Job).filter_by(model=name))
        session.exec(delete(ServedVariant).where(col(ServedVariant.pack).in_(ids)))
        session.exec(delete(Release).filter_by(model=name))
        _delete_packs(session, doomed)
        session.exec(delete(Gate).filter_by(model=name))
        session.exec(delete(Model).filter_by(name=name))
        _record(session, actor, deleted)
    return deleted


def _require_unused(session: Session, what: str, doomed: Collection[Pack]) -> None:
    ids = {pack.id for pack in doomed}
    for pack in doomed:
        if pack.pinned:
            raise Conflict(f"{what} is kept by the pin on {pack.id}. Unpin that first.")
    for child in session.exec(select(Pack).where(col(Pack.parent).in_(ids), col(Pack.id).not_in(ids))):
        raise Conflict(f"{what} is the base of {child.id}, in the model {child.model!r}. Delete that first.")
    for job in jobs.all_unfinished(session):
        if ids.intersection([job.pack, *jobs.request_of(job).packs()]):
            raise _in_use_by_job(what, job)


def _delete_packs(session: Session, doomed: Collection[Pack]) -> None:
    ids, digests = [pack.id for pack in doomed], [pack.digest for pack in doomed]
    session.exec(delete(Report).where(col(Report.pack).in_(ids)))
    session.exec(delete(Pack).where(col(Pack.id).in_(ids)))
    # Another model may have a pack with the same digest.
    answered_by = col(CachedResult.digest)
    session.exec(
        delete(CachedResult).where(answered_by.in_(digests), answered_by.not_in(select(Pack.digest)))
    )


def _datasets_of(job: Job) -> Iterator[str | None]:
    request = jobs.request_of(job)
    yield job.dataset
    if isinstance(request, TrainingRequest):
        yield request.dataset
    elif isinstance(request, SurgeryRequest):
        yield request.spare
    elif isinstance(request, PinnedRollouts):
        yield request.pinned.loop.planner.answers


def _suites_of(session: Session, job: Job) -> Iterator[str | None]:
    request = jobs.request_of(job)
    if isinstance(request, SurgeryRequest):
        yield from request.suites or ()
    yield request.asked.suite if isinstance(request, PinnedRollouts) else getattr(request, "suite", None)
    # It may be reading any gate that has held since it was submitted, or the one that it names.
    for gate in session.exec(select(Gate).filter_by(model=job.model).order_by(col(Gate.version).desc())):
        yield from gate.suites
        named = job.request.get("gate_version", gate.version)
        if gate.created_at <= job.created_at and gate.version <= named:
            return


def _newest_loops(session: Session) -> dict[str, Loop]:
    newest = {loop.name: loop for loop in session.exec(select(LoopVersion).order_by(col(LoopVersion.seq)))}
    return {name: Loop.model_validate(loop.roles) for name, loop in newest.items()}


def _count(session: Session, ids: Any) -> int:
    return len(session.exec(ids).all())


def _in_use_by_job(what: str, job: Job) -> Conflict:
    return Conflict(f"{what} is in use by the job {job.id}, which is {job.status}. Wait, or cancel it.")


def _record(session: Session, actor: str, deleted: Deleted) -> None:
    detail = deleted.model_dump(exclude={"kind", "name", "dry_run"}, exclude_defaults=True)
    changes.record(session, actor, f"{deleted.kind}.deleted", deleted.name, **detail)
