"""A suite's next version, with some tasks removed or one reference corrected."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packgate.core.errors import Conflict, Invalid
from packgate.data import apart, suite_file, suites
from packgate.schemas.responses.data import StoredTask
from packgate.schemas.suites import Correction, TaskRemoval
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Suite


@dataclass(frozen=True)
class Draft:
    """A version that is known to be good, and not yet stored."""

    suite: Suite
    file: Path
    edited: list[StoredTask]  # a removed task as it was, and a corrected one as it is


def draft(store: Store, previous: Suite, edit: TaskRemoval | Correction, folder: Path) -> Draft:
    if edit.version not in (None, previous.version):
        raise Conflict(f"version: the suite has changed, and is at version {previous.version}.")
    old, new = store.path(previous.file), folder / "tasks.jsonl"
    work = partial(
        suite_file.write_edited, old, new, edit, previous.grader, suites.assets_of(store, previous)
    )
    edited = apart.run(work, [old])

    removed = edited if isinstance(edit, TaskRemoval) else []
    if len(removed) == previous.tasks:
        raise Invalid("ids: those are all of its tasks. Delete the suite instead.")
    suite = suites.following(previous)
    suite.tasks -= len(removed)
    suite.holdout -= sum(task.split == "holdout" for task in removed)
    suite.file = sha256_of(new)
    suite.digest = suites.digest_of(suite)
    return Draft(suite, new, edited)
