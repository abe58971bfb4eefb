"""`packgate gc`: remove old weights, and files that nothing names."""

from collections.abc import Container, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlmodel import Session, col, select

from packgate.core.errors import Conflict
from packgate.jobs import jobs
from packgate.maintenance import contents
from packgate.packs import packs
from packgate.storage import changes
from packgate.storage.registry import Registry
from packgate.storage.store import OWNER, Stat
from packgate.storage.tables import Installation, LoopVersion, Model, Pack, Release, Report, now

# A file is stored before its row is. One this new may yet get its row.
GRACE = timedelta(days=1)


@dataclass(frozen=True)
class Collected:
    packs: list[str]
    files: int
    bytes: int


def claim_store(registry: Registry) -> None:
    """The first server to use a store marks it as its database's."""
    if not registry.store.owner():
        with registry.read() as session:
            registry.store.set_owner(session.exec(select(Installation.id)).one())


def collect(registry: Registry, keep: int, *, dry_run: bool) -> Collected:
    with registry.read() as session:
        # To any other database, every file here would look unneeded.
        if registry.store.owner() != session.exec(select(Installation.id)).one():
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
        for pack in (old := _old(session, keep)):
            pack.collected_at = now()
        ids = [pack.id for pack in old]
        changes.record(session, "gc", "store.collected", "store", packs=ids, keep=keep)

    def remove(sha256: str) -> bool:
        """Unless it was stored again meanwhile, and so is about to get a row."""
        if unchanged := registry.store.stat(sha256) == stored[sha256]:
            registry.store.remove(sha256)
        return unchanged

    sizes = []
    # While this has the writers' lock, no row can come to name a file that is being removed.
    with registry.write() as session, ThreadPoolExecutor(16) as pool:
        unneeded = _unneeded(session, stored)
        for sha256, removed in zip(unneeded, pool.map(remove, unneeded), strict=True):
            session.exec(select(1))  # a silent writer loses the lock
            sizes += [stored[sha256].size] * removed
    registry.store.remove_unfinished(now() - GRACE)
    return Collected(ids, len(sizes), sum(sizes))


def _old(session: Session, keep: int) -> list[Pack]:
    needed = set(_needed(session, keep))
    query = select(Pack).filter_by(collected_at=None, pinned=False).order_by(col(Pack.seq))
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
    """The packs of the last releases, those that wait for a person, and those in use."""
    unfinished = jobs.all_unfinished(session)
    for model in session.exec(select(Model)).all():
        # A job reads production as it was at its start, and an audit also the pack before that.
        starts = [
            job.request.get("release", job.release or model.release) - (job.kind == "audit")
            for job in unfinished
            if job.model == model.name
        ]
        first = min([model.release - keep + 1, *starts])
        yield from session.exec(
            select(Release.pack).filter_by(model=model.name).where(Release.number >= first)
        )
        current = {"model": model.name, "gate_version": model.gate_version, "release": model.release}
        yield from session.exec(select(Report.pack).filter_by(**current, kind="gate", passed=True))
    for job in unfinished:
        yield job.pack
        yield from _strings(job.request)
    newest = {loop.name: loop for loop in session.exec(select(LoopVersion).order_by(col(LoopVersion.seq)))}
    for loop in newest.values():
        yield from _strings(loop.roles)


def _strings(value: Any) -> Iterator[str]:
    """Any of them may be a pack's id."""
    if isinstance(value, dict):
        for inner in value.values():
            yield from _strings(inner)
    elif isinstance(value, str):
        yield value
