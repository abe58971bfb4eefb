"""`packgate gc`: remove old weights, and files that nothing names."""

from collections.abc import Callable, Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress, islice

from sqlmodel import Session, col, delete, select, update

from packgate import releases
from packgate.core.errors import Conflict
from packgate.jobs import audits, jobs
from packgate.maintenance import contents
from packgate.packs import lineage, packs, variants
from packgate.schemas.requests import AuditRequest, VariantRequest, packs_in
from packgate.schemas.roles import Loop
from packgate.storage import changes
from packgate.storage.registry import Registry
from packgate.storage.store import OWNER, Stat
from packgate.storage.tables import Installation, Job, LoopVersion, Model, Pack, Release, Report, Sweep, now

# A file is stored before its row is. One this new may yet get its row.
GRACE = timedelta(days=1)
# Longer than the store can take to remove one batch.
LEASE = timedelta(minutes=10)
REMOVED_AT_ONCE = 64


@dataclass(frozen=True)
class Collected:
    packs: list[str]
    files: int
    bytes: int


def claim_store(registry: Registry) -> None:
    """The first server to use a store marks it as its database's."""
    if not registry.store.note(OWNER):
        with registry.read() as session:
            registry.store.set_note(OWNER, session.exec(select(Installation.id)).one())


def collect(registry: Registry, keep: int, *, dry_run: bool) -> Collected:
    with registry.read() as session:
        # To any other database, every file here would look unneeded.
        if registry.store.note(OWNER) != session.exec(select(Installation.id)).one():
            raise Conflict(
                "The store is not marked as this database's. Give gc the server's settings. If the two do "
                f"belong together, delete the store's file {OWNER!r} while the server runs."
            )
    stored = registry.store.listing()
    if dry_run:
        with registry.read() as session:
            ids = [pack.id for pack in _old(session, keep)]
            sizes = [stored[sha256].size for sha256 in _unneeded(session, stored, set(ids))]
        return Collected(ids, len(sizes), sum(sizes))

    # The packs are marked first, so a crash leaves files to spare, and never a pack that lacks one.
    with registry.write() as session:
        old = _old(session, keep)
        for pack in old:
            pack.collected_at = now()
        ids = [pack.id for pack in old]
        changes.record(session, "gc", "store.collected", "store", packs=ids, keep=keep)

    removed = _remove(registry, stored)
    registry.store.remove_unfinished(now() - GRACE)
    return Collected(ids, len(removed), sum(stored[sha256].size for sha256 in removed))


def _remove(registry: Registry, stored: dict[str, Stat]) -> list[str]:
    """The store may be slow, so no lock is held. A sweep's row keeps new packs off these files instead."""

    def remove(sha256: str) -> bool:
        """Unless it was stored again meanwhile, and so is about to get a row."""
        unchanged = registry.store.stat(sha256) == stored[sha256]
        if unchanged:
            registry.store.remove(sha256)
        return unchanged

    with registry.read() as session:
        doomed = _unneeded(session, stored)
    removed: list[str] = []
    with _sweeping(registry, doomed) as renew, ThreadPoolExecutor(16) as pool:
        with registry.read() as session:  # a row may have named some before the sweep began
            doomed = sorted(set(doomed) - contents.named_files(session).keys())
        for start in range(0, len(doomed), REMOVED_AT_ONCE):
            renew()
            some = doomed[start : start + REMOVED_AT_ONCE]
            removed += compress(some, pool.map(remove, some))
    return removed


@contextmanager
def _sweeping(registry: Registry, files: list[str]) -> Iterator[Callable[[], None]]:
    """Yields what renews the sweep's lease, which ends by itself if this process is killed."""
    sweep = Sweep(files=files, until=now() + LEASE)
    with registry.write() as session:
        session.exec(delete(Sweep).where(col(Sweep.until) < now()))
        session.add(sweep)
    own = (col(Sweep.seq) == sweep.seq) & (col(Sweep.created_at) == sweep.created_at)

    def renew() -> None:
        with registry.write() as session:
            renewal = update(Sweep).where(own, col(Sweep.until) > now()).values(until=now() + LEASE)
            if not session.exec(renewal).rowcount:
                raise Conflict("gc was held up for too long, and has stopped. Run it again.")

    try:
        yield renew
    finally:
        with registry.write() as session:
            session.exec(delete(Sweep).where(own))


def _old(session: Session, keep: int) -> list[Pack]:
    needed = {*_needed(session, keep), *session.exec(select(Pack.id).filter_by(pinned=True))}
    needed |= {one.id for pack in needed if pack for one in variants.released(session, pack).values()}
    query = select(Pack).filter_by(collected_at=None).order_by(col(Pack.seq))
    return [pack for pack in session.exec(query) if pack.id not in needed]


def _unneeded(session: Session, stored: dict[str, Stat], as_if_collected: Container[str] = ()) -> list[str]:
    before = min([now() - GRACE, *(job.created_at for job in jobs.all_unfinished(session))])
    old_weights = {
        sha256
        for id, files, collected_at in session.exec(select(Pack.id, Pack.files, Pack.collected_at))
        if collected_at or id in as_if_collected
        for sha256 in packs.weights(files)
    }
    unnamed = stored.keys() - contents.named_files(session, as_if_collected).keys()
    return [sha256 for sha256 in unnamed if sha256 in old_weights or stored[sha256].written_at < before]


def _needed(session: Session, keep: int) -> Iterator[str | None]:
    for model in session.exec(select(Model)).all():
        yield from _needed_by_model(session, model, keep)
    for job in jobs.all_unfinished(session):
        yield from _needed_by_job(session, job)
    newest = {loop.name: loop for loop in session.exec(select(LoopVersion).order_by(col(LoopVersion.seq)))}
    for loop in newest.values():
        yield from packs_in(Loop.model_validate(loop.roles))


def _needed_by_model(session: Session, model: Model, keep: int) -> Iterator[str | None]:
    """Production, the import that it descends from, its way back, and the packs that wait for a person."""
    production, _ = packs.production(session, model.name)
    if production:
        yield production.id
        yield lineage.root(session, production).id
    for release in islice(releases.way_back(session, model.name), keep):
        yield release.pack
    for audit in audits.owed(session, model)[-1:]:
        yield from _needed_by_job(session, audit)
    yield from session.exec(
        select(Report.pack).join(Model, packs.passes_now()).where(Model.name == model.name)
    )


def _needed_by_job(session: Session, job: Job) -> Iterator[str | None]:
    request = jobs.request_of(job)
    yield job.pack
    yield from request.packs()
    if isinstance(request, VariantRequest):  # `lora` runs on the imported model
        yield lineage.root(session, packs.get(session, request.of)).id
    of_model = select(Release.pack).filter_by(model=job.model)
    if isinstance(request, AuditRequest):  # it measures against the pack that was replaced
        yield from session.exec(of_model.where(Release.number == request.release - 1))
    elif job.release is not None:  # it may be reading whatever has been production since it started
        yield from session.exec(of_model.where(Release.number >= job.release))
