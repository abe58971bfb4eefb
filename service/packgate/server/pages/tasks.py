"""Two packs' answers, task by task: the grid, and one task's page."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from fastapi import Depends, Query

from packgate.checks.pairs import Change, TaskResult, change_of
from packgate.core.errors import NotFound
from packgate.data.tasks import Task

CELLS_PER_PAGE = 2000
# Matching takes time that grows with the square of this.
MOST_WORDS_DIFFED = 3000
CHANGES: tuple[Change, ...] = get_args(Change)


@dataclass(frozen=True)
class Cell:
    suite: str
    task: Task
    result: TaskResult

    @property
    def change(self) -> Change:
        return change_of(self.result)


@dataclass
class _Filter:
    suite: str = ""
    tag: str = ""
    split: str = ""
    change: str = ""
    start: Annotated[int, Query(ge=0)] = 0


Filter = Annotated[_Filter, Depends()]


def grid(cells: list[Cell], asked: _Filter) -> dict[str, Any]:
    matching = [
        (cell.change, cell)
        for cell in cells
        if asked.suite in ("", cell.suite) and asked.tag in ("", *cell.task.tags)
        if asked.split in ("", cell.task.split)
    ]
    chosen = [
        cell for change in CHANGES if asked.change in ("", change) for own, cell in matching if own == change
    ]
    end = asked.start + CELLS_PER_PAGE
    return {
        "cells": chosen[asked.start : end],
        "total": len(chosen),
        "later": end if end < len(chosen) else None,
        "counts": Counter(change for change, _ in matching),
        "asked": vars(asked),
        "choices": {
            "suite": sorted({cell.suite for cell in cells}),
            "tag": sorted({tag for cell in cells for tag in cell.task.tags}),
            "split": ["train", "holdout"],
            "change": CHANGES,
        },
    }


def one(cells: list[Cell], suite: str, id: str) -> dict[str, Any]:
    cell = next((cell for cell in cells if (cell.suite, cell.task.id) == (suite, id)), None)
    if not cell:
        raise NotFound(f"No task {id!r} of {suite!r} was measured here.")
    alike = [other for other in cells if other.change == cell.change]
    at = next(index for index, other in enumerate(alike) if other is cell)
    old, new = cell.result["production"] or cell.result["candidate"], cell.result["candidate"]
    return {
        "cell": cell,
        "diff": diff(old["output"], new["output"]),
        "place": (at + 1, len(alike)),
        "earlier": alike[at - 1] if at else None,
        "later": alike[at + 1] if at + 1 < len(alike) else None,
    }


def diff(old: str, new: str) -> tuple[list[tuple[bool, str]], ...]:
    """Each text in pieces, and whether the other lacks the piece."""
    words = [re.findall(r"\w+|\s+|.", text) for text in (old, new)]
    if max(map(len, words)) > MOST_WORDS_DIFFED:
        words = [text.splitlines(keepends=True) for text in (old, new)]
    steps = difflib.SequenceMatcher(None, words[0], words[1]).get_opcodes()
    return (
        [(tag != "equal", "".join(words[0][start:end])) for tag, start, end, _, _ in steps if end > start],
        [(tag != "equal", "".join(words[1][start:end])) for tag, _, _, start, end in steps if end > start],
    )
