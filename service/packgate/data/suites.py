"""Suites and their immutable versions."""

import json
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from sqlmodel import Session

from packgate.core.errors import Invalid, NotFound
from packgate.core.hashing import canonical, digest
from packgate.data import graders, taskfile
from packgate.data.graders.sql import database_name
from packgate.data.tasks import Assets, Task
from packgate.storage.store import Store
from packgate.storage.tables import Suite


@dataclass(frozen=True)
class Opened:
    """A suite's version with its tasks read."""

    name: str
    grader: str | None  # None for prompts that have no answers
    tasks: tuple[Task, ...]
    assets: Assets
    # In place of the pack's own, where the suite sets them.
    max_new_tokens: int | None = None
    stop: tuple[str, ...] | None = None

    def split(self, split: str) -> list[Task]:
        return [task for task in self.tasks if task.split == split]

    def seen(self, trained_on: Set[str]) -> set[str]:
        """The ids of the holdout tasks that a pack's `trained_on` covers."""
        return {task.id for task in self.split("holdout") if task.fingerprint in trained_on}


def latest(session: Session, name: str) -> Suite | None:
    return Suite.find(session, name=name)


def get(session: Session, name: str, version: int | None = None) -> Suite:
    if not (suite := Suite.find(session, name=name, version=version) if version else latest(session, name)):
        raise NotFound(f"There is no suite {name!r}" + (f" with version {version}." if version else "."))
    return suite


def opened(store: Store, suite: Suite) -> Opened:
    databases = {name: store.path(sha256) for name, sha256 in suite.databases.items()}
    stop = suite.options.get("stop")
    return Opened(
        suite.name,
        suite.grader,
        tasks_in(store.path(suite.file)),
        Assets(databases, suite.script),
        suite.options.get("max_new_tokens"),
        None if stop is None else tuple(stop),
    )


def open_versions(session: Session, store: Store, versions: Mapping[str, int]) -> dict[str, Opened]:
    return {name: opened(store, get(session, name, version)) for name, version in versions.items()}


def like_holdout(named: Iterable[Opened]) -> Callable[[Task], bool]:
    """Whether a row matches a holdout task of these suites, or was made from one."""
    held_out = {task.fingerprint for suite in named for task in suite.split("holdout")}
    return lambda row: not held_out.isdisjoint(row.fingerprints)


@lru_cache(maxsize=16)
def tasks_in(stored: Path) -> tuple[Task, ...]:
    return tuple(Task.from_row(json.loads(line)) for line in stored.read_bytes().splitlines())


def put_tasks(store: Store, tasks: Iterable[Task]) -> str:
    return store.put(b"".join(canonical(task.row()) + b"\n" for task in tasks))


@dataclass(frozen=True)
class Upload:
    name: str
    grader: str
    file: BinaryIO
    databases: dict[str, Path]  # by file name
    script: str | None
    holdout: float
    append: bool
    defaults: dict[str, str]  # for the rows that lack them
    columns: dict[str, str]
    tag: str | None


def prepare(store: Store, upload: Upload, previous: Suite | None) -> Suite:
    """The version that follows `previous`. Nothing is stored until all of the upload is known to be good."""
    if upload.append and previous and previous.grader != upload.grader:
        raise Invalid(f"grader: the suite's is {previous.grader!r}, and `append` cannot change it.")
    old = opened(store, previous) if previous else Opened(upload.name, upload.grader, (), Assets())
    uploaded = {database_name(name): path for name, path in upload.databases.items()}
    kept = old.assets.databases if upload.append or not uploaded else {}
    assets = Assets(kept | uploaded, upload.script or old.assets.script)
    grader = graders.named(upload.grader)
    new = taskfile.read_tasks(upload.file, grader, assets, upload.defaults, upload.columns)
    if upload.tag:
        new = [
            task.model_copy(update={"tags": list(dict.fromkeys([*task.tags, upload.tag]))}) for task in new
        ]
    tasks = taskfile.next_version(old.tasks, new, upload.holdout, append=upload.append)
    for task in old.tasks if upload.append and uploaded else ():
        try:
            grader.check(task, assets)
        except Invalid as error:
            raise Invalid(f"With these databases, the earlier task {task.id} breaks: {error}") from error

    databases = {name: path.name for name, path in kept.items()}
    for name, path in uploaded.items():
        with path.open("rb") as source:
            databases[name] = store.put(source)
    file = put_tasks(store, tasks)
    return Suite(
        name=upload.name,
        version=previous.version + 1 if previous else 1,
        grader=upload.grader,
        digest=digest([upload.grader, file, databases, assets.script]),
        file=file,
        databases=databases,
        script=assets.script,
        tasks=len(tasks),
        holdout=sum(task.split == "holdout" for task in tasks),
    )
