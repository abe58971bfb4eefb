"""Tasks as the store keeps them: one line of JSON each."""

import json
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from packgate.core.errors import TooLarge
from packgate.core.hashing import canonical
from packgate.data.tasks import Split, Task

# A template or a system prompt is in every task, so this may be far more than the upload.
MAX_BYTES = 2 * 2**30
# Only so small a file is kept in memory, where a task takes its text and about 2 KiB.
CACHED_BYTES, CACHED_TASKS = 32 * 2**20, 20_000

Kind = tuple[Split | None, tuple[str, ...], str | None]  # a split, at most one tag, and a label


def line_of(task: Task) -> bytes:
    return canonical(task.row()) + b"\n"


def task_of(line: bytes) -> Task:
    return Task.from_row(json.loads(line))


def each_task(path: Path) -> Iterator[Task]:
    with path.open("rb") as lines:
        yield from map(task_of, lines)


def all_tasks(path: Path, count: int) -> tuple[Task, ...]:
    is_small = count <= CACHED_TASKS and path.stat().st_size <= CACHED_BYTES
    return _cached(path) if is_small else tuple(each_task(path))


@lru_cache(maxsize=4)
def _cached(path: Path) -> tuple[Task, ...]:
    return tuple(each_task(path))


def kinds_in(path: Path) -> set[Kind]:
    kinds: set[Kind] = set()
    with path.open("rb") as lines:
        for row in map(json.loads, lines):
            for tags in [(tag,) for tag in row.get("tags", [])] or [()]:
                kinds.add((row.get("split"), tags, row.get("label")))
    return kinds


def write(file: BinaryIO, line: bytes) -> None:
    file.write(line)
    if file.tell() > MAX_BYTES:
        raise TooLarge(f"As stored, the tasks would take more than {MAX_BYTES // 2**30} GiB.")
