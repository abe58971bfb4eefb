"""Which stored files the database names."""

from collections.abc import Container, Iterable, Iterator
from typing import Any

from sqlalchemy import select
from sqlmodel import Session, col

from packgate.jobs import jobs
from packgate.packs import packs
from packgate.storage.tables import Dataset, Job, Pack, Report, Suite


def named_files(session: Session, as_if_collected: Container[str] = ()) -> dict[str, str]:
    """The hash of every file that must be in the store, and one row that names it."""
    found: dict[str, str] = {}

    def rows(*columns: Any) -> Iterator[Any]:
        return iter(session.execute(select(*columns)))

    def add(owner: str, hashes: Iterable[str | None]) -> None:
        found.update((sha256, owner) for sha256 in hashes if sha256)

    for pack in rows(Pack.id, Pack.files, Pack.adapter, Pack.training, Pack.trained_on, Pack.collected_at):
        gone = packs.weights(pack.files) if pack.collected_at or pack.id in as_if_collected else set()
        add(pack.id, {file["sha256"] for file in pack.files} - gone)
        add(pack.id, [*(file["sha256"] for file in pack.adapter), pack.training, pack.trained_on])
    for name, file, databases in rows(Suite.name, Suite.file, Suite.databases):
        add(f"the suite {name}", [file, *databases.values()])
    for name, digest in rows(Dataset.name, Dataset.digest):
        add(f"the dataset {name}", [digest])
    for id, file in [*rows(Report.id, Report.file), *rows(Job.id, col(Job.output))]:
        add(id, [file])
    for job in jobs.all_unfinished(session):
        add(job.id, jobs.request_of(job).files())
    return found
