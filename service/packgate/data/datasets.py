"""Immutable rows: prompts, examples, preferences, a planner's answers, or a surgery's curriculum."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from sqlmodel import Session, col, or_, select

from packgate.core.errors import Invalid, NotFound
from packgate.data import apart, dataset_file, examples, stored
from packgate.data.tasks import Task
from packgate.schemas.responses.data import Reading
from packgate.schemas.suites import ReadOptions
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Dataset


@dataclass(frozen=True)
class Draft:
    """A dataset that is known to be good, and not yet stored."""

    dataset: Dataset
    reading: Reading
    file: Path

    def put(self, store: Store) -> None:
        with self.file.open("rb") as file:
            store.put(file)


def get(session: Session, name_or_digest: str) -> Dataset:
    """A name means the newest dataset that has it."""
    named = or_(Dataset.name == name_or_digest, Dataset.digest == name_or_digest)
    if not (dataset := session.exec(select(Dataset).where(named).order_by(col(Dataset.seq).desc())).first()):
        raise NotFound(f"There is no dataset {name_or_digest!r}.")
    return dataset


def draft(name: str, upload: Path, options: ReadOptions, folder: Path) -> Draft:
    """With its file in `folder`."""
    path = folder / "rows.jsonl"
    stats, reading = apart.run(partial(dataset_file.write, upload, options, path), [upload])
    dataset = Dataset(name=name, digest=sha256_of(path), rows=sum(reading.shapes.values()), stats=stats)
    return Draft(dataset, reading, path)


def answers(store: Store, dataset: Dataset) -> dict[str, str]:
    rows = map(json.loads, store.path(dataset.digest).read_bytes().splitlines())
    return {row["id"]: row["output"] for row in rows}


def require_prompts(dataset: Dataset) -> None:
    if dataset.stats.get("shape") == "answers":
        raise Invalid(f"The dataset {dataset.name!r} has answers, and no prompts.")
    if not dataset.rows:
        raise Invalid(f"All rows of the dataset {dataset.name!r} were erased.")


def prompts(store: Store, dataset: Dataset) -> tuple[Task, ...]:
    require_prompts(dataset)
    return stored.all_tasks(store.path(dataset.digest), dataset.rows)


def rows_for(store: Store, dataset: Dataset, method: str) -> list[Task]:
    """Every row, with what the method learns from. No row is skipped."""
    return list(examples.each(prompts(store, dataset), method))


def require_rows_for(store: Store, dataset: Dataset, method: str) -> None:
    """Raise what `rows_for` would, and hold no row in memory."""
    require_prompts(dataset)
    path = store.path(dataset.digest)
    apart.run(partial(examples.count, path, method), [path])
