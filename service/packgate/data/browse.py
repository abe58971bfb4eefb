"""A page of a suite's tasks or a dataset's rows, read without holding the rest."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from packgate.data import preview
from packgate.data.tasks import Task, texts_in
from packgate.schemas.responses.data import StoredTask


@dataclass(frozen=True)
class Wanted:
    """Each that is given must hold."""

    text: str | None = None  # in any of its values, in any letter case
    id: str | None = None
    split: str | None = None
    tag: str | None = None
    kind: str | None = None

    def holds(self, row: dict[str, Any]) -> bool:
        if any(getattr(self, name) not in (None, row.get(name)) for name in ("id", "split", "kind")):
            return False
        if self.tag is not None and self.tag not in row.get("tags", []):
            return False
        return not self.text or any(self.text.casefold() in text.casefold() for text in texts_in(row))


def page(path: Path, wanted: Wanted, start: int, limit: int) -> tuple[list[StoredTask], int | None]:
    """From the line numbered `start`, and the line at which the next page begins."""
    found = list(islice(_matches(path, wanted, start), limit + 1))
    following = found.pop()[0] if len(found) > limit else None
    return [shown(row) for _, row in found], following


def shown(row: dict[str, Any]) -> StoredTask:
    if not row.keys() & {"prompt", "messages"}:  # a planner's ready answer
        empty: dict[str, Any] = {"messages": [], "tools": [], "tool_calls": [], "conditions": []}
        return StoredTask(id=row["id"], references=[row["output"]], **empty)
    task = Task.from_row(row)
    beside = task.model_dump(include={"split", "tags", "group", "chosen", "rejected"})
    beside |= {name: row[name] for name in ("suite", "kind") if isinstance(row.get(name), str)}
    return StoredTask(**dict(preview.of(task)), **beside)


def _matches(path: Path, wanted: Wanted, start: int) -> Iterator[tuple[int, dict[str, Any]]]:
    # Most lines can be passed over unparsed. Stored JSON is ASCII, so only such text is found in it.
    given = (wanted.text, wanted.id, wanted.split, wanted.tag, wanted.kind)
    marks = [json.dumps(text)[1:-1].lower().encode() for text in given if text and text.isascii()]
    with path.open("rb") as lines:
        for number, line in islice(enumerate(lines), start, None):
            lowered = line.lower()
            if all(mark in lowered for mark in marks):
                row = json.loads(line)
                if wanted.holds(row):
                    yield number, row
