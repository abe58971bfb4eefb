"""The file of a suite's next version, written from an upload or an edit. Tasks pass through one at a time."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from packgate.core.errors import Forbidden, Invalid, NotFound
from packgate.data import browse, formats, graders, leaks, stored, versions
from packgate.data.taskfile import TaskFile
from packgate.data.tasks import Assets, Task
from packgate.data.versions import Key, Place
from packgate.schemas.responses.data import Changes, Reading, StoredTask
from packgate.schemas.suites import Correction, SuiteOptions, TaskRemoval


@dataclass(frozen=True)
class Upload:
    name: str
    file: Path
    grader: str | None = None
    options: SuiteOptions = field(default_factory=SuiteOptions)
    forget: Sequence[str] = ()  # of the options that the suite remembers
    databases: dict[str, Path] = field(default_factory=dict)  # by file name
    script: str | None = None
    holdout: float = 0.3
    append: bool = False
    replace: bool = False
    tag: str | None = None
    curated: bool = False  # by someone who may add train tasks, and may not change what the gate demands


def not_for_curators(cause: str) -> Forbidden:
    return Forbidden(f"The scope 'curate' only adds new train tasks, and {cause}.")


@dataclass(frozen=True)
class Written:
    grader: str
    tasks: int
    holdout: int
    reading: Reading
    changes: Changes
    judges: set[str]


@dataclass(frozen=True)
class Writer:
    upload: Upload
    assets: Assets
    remembered: SuiteOptions
    old: Path | None
    systems: tuple[str | None, str | None]  # the suite's system prompt, before and after

    def write(self, grader: str | None, path: Path) -> Written:
        upload = self.upload
        with upload.file.open("rb") as file:
            source = TaskFile(file, self.assets, upload.options, self.remembered)
        grader = grader or source.likely_grader()
        with tempfile.TemporaryFile(dir=path.parent) as waiting, path.open("wb") as out:
            new = _NewTasks(waiting)
            for task in source.tasks(grader):
                new.add(task)
            if upload.append:
                old = [Key.of(task) for task in self._kept(grader)]
                places = versions.appended(old, new.keys, upload.holdout, replace=upload.replace)
                changes = self._write_appended(out, new, places)
                if upload.curated:
                    self._require_new_train_tasks(new, places, changes)
            else:
                old = [Key.of(task) for task in self._old_tasks()]
                places = versions.in_place_of(old, new.keys, upload.holdout)
                for row, place in enumerate(places):
                    stored.write(out, stored.line_of(self._placed(new[row], place)))
                changes = Changes(added=len(places), removed=len(old))
            reading = source.reading(self._placed(new[0], places[0]))
        if upload.append and old and self.systems[0] != self.systems[1]:
            reading.notes.append("The suite's system prompt has changed, in its earlier tasks too")
        splits = {key.id: key.split for key in old} if upload.append else {}
        splits |= {place.id: place.split for place in places}
        holdout = sum(split == "holdout" for split in splits.values())
        return Written(grader, len(splits), holdout, reading, changes, new.judges)

    def _kept(self, grader: str) -> Iterator[Task]:
        for task in self._old_tasks():
            try:
                if self.upload.databases:
                    graders.named(grader).check(task, self.assets)
            except Invalid as error:
                raise Invalid(f"With these databases, the earlier task {task.id} breaks: {error}") from error
            yield task

    def _old_tasks(self) -> Iterator[Task]:
        return map(stored.task_of, self._old_lines())

    def _old_lines(self) -> Iterator[bytes]:
        if not self.old:
            return
        before, after = self.systems
        follows = self.upload.append and before != after
        with self.old.open("rb") as lines:
            for line in lines:
                yield _with_other_system(line, before, after) if follows else line

    def _write_appended(self, out: BinaryIO, new: "_NewTasks", places: list[Place]) -> Changes:
        changes = Changes()
        rows = {place.replaces: row for row, place in enumerate(places)}
        for position, line in enumerate(self._old_lines()):
            if position in rows:
                old, row = stored.task_of(line), rows[position]
                line = stored.line_of(self._placed(new[row], places[row], old))
                if line == stored.line_of(old):
                    changes.unchanged += 1
                else:
                    changes.replaced.append(old.id)
            stored.write(out, line)
        for row, (key, place) in enumerate(zip(new.keys, places, strict=True)):
            if place.replaces is None:
                stored.write(out, stored.line_of(self._placed(new[row], place)))
                changes.added += 1
                if key.id not in ("", place.id):
                    changes.new_ids[key.id] = place.id
        return changes

    def _require_new_train_tasks(self, new: "_NewTasks", places: list[Place], changes: Changes) -> None:
        if changes.replaced:
            raise not_for_curators(f"this changes the task {changes.replaced[0]}")
        held_out = {task.id: task for task in self._old_tasks() if task.split == "holdout"}
        fingerprints = {task.fingerprint for task in held_out.values()}
        train = (task.chat for task in self._old_tasks() if task.split == "train")
        questions = leaks.Holdout(train, {id: task.chat for id, task in held_out.items()})
        for row, place in enumerate(places):
            left = new[row].fingerprints
            if place.split == "holdout" or left & fingerprints or list(questions.within(left)):
                raise not_for_curators(f"row {row + 1} is a holdout task, or holds the question of one")

    def _placed(self, task: Task, place: Place, old: Task | None = None) -> Task:
        """A correction that names no tags or group keeps its task's, which the gate's checks go by."""
        tags = task.tags or (old.tags if old else [])
        if self.upload.tag and self.upload.tag not in tags:
            tags = [*tags, self.upload.tag]
        group = task.group or (old.group if old else None)
        return task.model_copy(update={"id": place.id, "split": place.split, "tags": tags, "group": group})


class _NewTasks:
    """They wait in a file until all are read, since an id or a split may depend on a later row."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._offsets: list[int] = []
        self.keys: list[Key] = []
        self.judges: set[str] = set()

    def add(self, task: Task) -> None:
        self._offsets.append(self._file.tell())
        stored.write(self._file, stored.line_of(task))
        self.keys.append(Key.of(task))
        if task.judge:
            self.judges.add(task.judge)

    def __getitem__(self, row: int) -> Task:
        self._file.seek(self._offsets[row])
        return stored.task_of(self._file.readline())


def _with_other_system(line: bytes, before: str | None, after: str | None) -> bytes:
    """A task that has the suite's system prompt follows the suite. One with its own keeps that."""
    row = stored.task_of(line).row()
    if row.get("messages", [])[:1] == [{"role": "system", "content": before}]:
        del row["messages"][0]
    return stored.line_of(Task.from_row(formats.with_system(row, after)))


def write_edited(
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
