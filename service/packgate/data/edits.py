"""A suite's next version, with some tasks removed or one reference corrected."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from packgate.core.errors import Conflict, Invalid, NotFound
from packgate.data import apart, browse, graders, stored, suites
from packgate.data.tasks import Assets, Task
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
    work = partial(_write, old, new, edit, previous.grader, suites.assets_of(store, previous))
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


def _write(
    old: Path, new: Path, edit: TaskRemoval | Correction, grader: str, assets: Assets
) -> list[StoredTask]:
    missing = set(edit.ids) if isinstance(edit, TaskRemoval) else {edit.id}
    edited = []
    with new.open("wb") as out:
        for id, line in _lines(old):
            if id not in missing:
                stored.write(out, line)
                continue
            missing.remove(id)
            task = stored.task_of(line)
            if isinstance(edit, Correction):
                task = _corrected(task, edit)
                graders.named(grader).check(task, assets)
                stored.write(out, stored.line_of(task))
            edited.append(browse.shown(task.row()))
    if missing:
        raise NotFound(f"The suite has no task with the id {min(missing)!r}.")
    return edited


def _lines(path: Path) -> Iterator[tuple[str, bytes]]:
    with path.open("rb") as lines:
        for line in lines:
            yield json.loads(line)["id"], line


def _corrected(task: Task, correction: Correction) -> Task:
    """Its reasoning led to the old reference, and goes with that."""
    reasoning = task.reasoning if correction.reference == task.reference else None
    answers = {"reference": correction.reference, "accepted": correction.accepted}
    return task.model_copy(update=answers | {"reasoning": reasoning})
