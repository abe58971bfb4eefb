"""Two packs' answers, task by task: the grid, and one task's page."""

import difflib
import re
from dataclasses import dataclass
from typing import Annotated, Any, get_args

from fastapi import Depends, Query

from packgate.checks.pairs import Change, TaskResult, change_of, is_loss
from packgate.core.errors import NotFound
from packgate.data.tasks import Task
from packgate.schemas.responses.reports import Waived

CELLS_PER_PAGE = 2000
# Matching takes time that grows with the square of this.
MOST_WORDS_DIFFED = 3000
CHANGES: tuple[str, ...] = get_args(Change)
ALONE = ("fails", "passes")  # where there is no production to compare with


@dataclass(frozen=True)
class Cell:
    suite: str
    task: Task
    result: TaskResult
    waiver: Waived | None = None

    @property
    def change(self) -> str:
        if self.result["production"] is None:
            return "passes" if self.result["candidate"]["passed"] else "fails"
        return "lost" if is_loss(self.result) else change_of(self.result)


@dataclass
class _Filter:
    suite: str = ""
    tag: str = ""
    split: str = ""
    change: str = ""
    start: Annotated[int, Query(ge=0)] = 0

    @property
    def query(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value}

    def chosen(self, cells: list[Cell]) -> list[Cell]:
        """The losses come first."""
        matching = [
            cell
            for cell in cells
            if self.suite in ("", cell.suite) and self.tag in ("", *cell.task.tags)
            if self.split in ("", cell.task.split) and self.change in ("", cell.change)
        ]
        return sorted(matching, key=lambda cell: (*CHANGES, *ALONE).index(cell.change))


Filter = Annotated[_Filter, Depends()]


def _task_filter(
    in_suite: str = "",
    tag: str = "",
    split: str = "",
    change: str = "",
    start: Annotated[int, Query(ge=0)] = 0,
) -> _Filter:
    """On a task's page, `suite` is the task's own."""
    return _Filter(in_suite, tag, split, change, start)


TaskFilter = Annotated[_Filter, Depends(_task_filter)]


def _carried(asked: _Filter) -> dict[str, Any]:
    """The filter, as a task's address holds it."""
    return {"in_suite" if name == "suite" else name: value for name, value in asked.query.items()}


def grid(cells: list[Cell], asked: _Filter) -> dict[str, Any]:
    chosen, end = asked.chosen(cells), asked.start + CELLS_PER_PAGE
    return {
        "cells": chosen[asked.start : end],
        "total": len(chosen),
        "later": end if end < len(chosen) else None,
        "asked": vars(asked),
        "carried": _carried(asked),
        "choices": {
            "suite": sorted({cell.suite for cell in cells}),
            "tag": sorted({tag for cell in cells for tag in cell.task.tags}),
            "split": ["train", "holdout"],
            "change": ALONE if any(cell.change in ALONE for cell in cells) else CHANGES,
        },
    }


def one(cells: list[Cell], suite: str, id: str, asked: _Filter) -> dict[str, Any]:
    """With its neighbours among the tasks that the filter lets through and that changed as it did."""
    cell = next((cell for cell in cells if (cell.suite, cell.task.id) == (suite, id)), None)
    if not cell:
        raise NotFound(f"No task {id!r} of {suite!r} was measured here.")
    alike = [other for other in asked.chosen(cells) if other.change == cell.change]
    if not any(other is cell for other in alike):
        alike = [cell]
    at = next(index for index, other in enumerate(alike) if other is cell)
    old, new = cell.result["production"] or cell.result["candidate"], cell.result["candidate"]
    return {
        "cell": cell,
        "diff": diff(old["output"], new["output"]),
        "place": (at + 1, len(alike)),
        "earlier": alike[at - 1] if at else None,
        "later": alike[at + 1] if at + 1 < len(alike) else None,
        "asked": asked.query,
        "carried": _carried(asked),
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
