"""A file of tasks: read and checked, then given ids and splits."""

import difflib
from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import BinaryIO

from pydantic import ValidationError

from packgate import published
from packgate.errors import Invalid, describe
from packgate.graders import Grader
from packgate.hashing import in_share
from packgate.rows import Row, read_rows
from packgate.tasks import Assets, Split, Task

FIELDS = [field.alias or name for name, field in Task.model_fields.items()]
COLUMNS = dict.fromkeys(["prompt", *FIELDS, *published.COLUMNS])


def read_tasks(
    file: BinaryIO, grader: Grader | None, assets: Assets, defaults: Row | None = None
) -> list[Task]:
    return checked([(defaults or {}) | row for row in read_rows(file, COLUMNS)], grader, assets)


def checked(rows: list[Row], grader: Grader | None, assets: Assets) -> list[Task]:
    """With no grader, the rows are a dataset's. A task that names no id has the id ""."""
    tasks = []
    for number, row in enumerate(rows, 1):
        try:
            tasks.append(_task(row, assets))
            if grader:
                grader.check(tasks[-1], assets)
        except Invalid as error:
            raise Invalid(f"Row {number}: {error}") from error
    return tasks


def _task(row: Row, assets: Assets) -> Task:
    try:
        row = published.as_task_row(row, assets)
    except (KeyError, IndexError, TypeError, AttributeError) as error:
        raise Invalid(f"it looks like a public benchmark's row, but a field is wrong: {error!r}") from error
    for name in row:
        if (meant := _meant(name)) and meant not in row:
            raise Invalid(f"unknown field {name!r}. Did you mean {meant!r}?")
    try:
        return Task.model_validate(row)
    except ValidationError as error:
        raise Invalid(f"{describe(error.errors())}. Its fields are {', '.join(row)}.") from error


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
