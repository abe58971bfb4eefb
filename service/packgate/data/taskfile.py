"""A file of tasks: read and checked, then given ids and splits."""

import difflib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache
from typing import BinaryIO

from pydantic import ValidationError

from packgate.core.errors import Invalid, describe
from packgate.core.hashing import in_share
from packgate.data import benchmarks, formats
from packgate.data.graders import Grader
from packgate.data.readers import Row, read_rows
from packgate.data.tasks import Assets, Split, Task

FIELDS = [field.alias or name for name, field in Task.model_fields.items()]
COLUMNS = dict.fromkeys(["prompt", *FIELDS, *benchmarks.COLUMNS, *formats.COLUMNS])


def read(file: BinaryIO, columns: Mapping[str, str]) -> list[Row]:
    """`columns` gives, for a field, the column that holds it."""
    columns = {field.strip().lower(): column.strip().lower() for field, column in columns.items()}
    if unknown := columns.keys() - COLUMNS.keys():
        raise Invalid(
            f"columns: {unknown.pop()!r} is no field. Write the field first, as in prompt=question."
        )
    return formats.mapped(read_rows(file, dict.fromkeys(columns.values()) | COLUMNS), columns)


def read_tasks(
    file: BinaryIO,
    grader: Grader | None,
    assets: Assets,
    defaults: Row | None = None,
    columns: Mapping[str, str] | None = None,
) -> list[Task]:
    return checked([(defaults or {}) | row for row in read(file, columns or {})], grader, assets)


def checked(rows: list[Row], grader: Grader | None, assets: Assets) -> list[Task]:
    """With no grader, the rows are a dataset's. A task that names no id has the id ""."""
    tasks = []
    for number, row in enumerate(rows, 1):
        try:
            task = _task(row, assets)
            tasks.append(_gradable(task, grader, assets) if grader else task)
        except Invalid as error:
            raise Invalid(f"Row {number}: {error}") from error
    return tasks


def _gradable(task: Task, grader: Grader, assets: Assets) -> Task:
    if not any(message["role"] == "user" for message in task.chat):
        raise Invalid("`messages` has no user message.")
    try:
        grader.check(task, assets)
    except Invalid:
        # A whole chat, whose last message is what the grader lacks, and not the start of an answer.
        if task.reference or not task.start or task.open_code is not None:
            raise
        grader.check(task := task.answered(), assets)
    return task


def _task(row: Row, assets: Assets) -> Task:
    try:
        row = benchmarks.as_task_row(row, assets)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise Invalid(f"it looks like a public benchmark's row, but a field is wrong: {error!r}") from error
    row = formats.as_task_row(row)
    for name in row:
        if (meant := _meant(name)) and meant not in row:
            raise Invalid(f"unknown field {name!r}. Did you mean {meant!r}?")
    try:
        return Task.model_validate(row)
    except ValidationError as error:
        hint = "" if row.keys() & {"prompt", "messages"} else " Map a column, as in prompt=question."
        raise Invalid(f"{describe(error.errors())}. Its fields are {', '.join(row)}.{hint}") from error


@cache
def _meant(name: str) -> str | None:
    """A misspelt `split` would silently train on a holdout task."""
    close = difflib.get_close_matches(name.lower(), set(FIELDS) - {"origin"}, n=1, cutoff=0.8)
    return close[0] if close and name not in FIELDS else None


def next_version(old: Sequence[Task], new: Sequence[Task], holdout: float, *, append: bool) -> list[Task]:
    """The tasks of a suite's next version, each with an id and a split."""
    by_prompt = {task.fingerprint: task for task in old}
    by_id = {task.id: task for task in old}
    by_group = {task.group: task for task in [*new, *old] if task.group and task.split}
    numbers = [int(task.id) + 1 for task in [*old, *new] if task.id.isdecimal() and len(task.id) < 18]
    number = max([len(old), *numbers]) if append else 0
    placed = []
    for task in new:
        same = by_prompt.get(task.fingerprint)
        known = same or by_id.get(task.id) or by_group.get(task.group or "")
        split = task.split or (known.split if known else _drawn(task, holdout))
        id = task.id or (same.id if same and append else str(number))
        number += not append or id == str(number)
        placed.append(task.model_copy(update={"id": id, "split": split}))
    if twice := [id for id, count in Counter(task.id for task in placed).items() if count > 1]:
        raise Invalid(f"The id {twice[0]!r} belongs to more than one row.")
    return list(((by_id if append else {}) | {task.id: task for task in placed}).values())


def _drawn(task: Task, holdout: float) -> Split:
    return "holdout" if in_share(task.group or task.fingerprint, holdout) else "train"
