"""A dataset's file: how it is written from an upload, and the statistics of its rows."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical
from packgate.data import stored
from packgate.data.columns import Columns
from packgate.data.graders.verdict import conclusion
from packgate.data.taskfile import TaskFile
from packgate.data.tasks import Assets, Task, as_text
from packgate.schemas.responses.data import Reading
from packgate.schemas.suites import ReadOptions


def write(upload: Path, options: ReadOptions, path: Path) -> tuple[dict[str, Any], Reading]:
    with upload.open("rb") as file:
        source = TaskFile(file, Assets(), options)
    with path.open("wb") as out:
        if _has_answers(source.columns):
            return {"shape": "answers"}, _write_answers(source.columns, out)
        stats = statistics(_written(source.tasks(None), out))
    return stats, source.reading(next(stored.each_task(path)))


def _written(rows: Iterable[Task], out: BinaryIO) -> Iterator[Task]:
    for number, row in enumerate(rows):
        row.id = row.id or str(number)
        stored.write(out, stored.line_of(row))
        yield row


def _has_answers(columns: Columns) -> bool:
    first = columns.mapped(next(iter(columns.rows)))
    if "id" not in first or first.keys() & {"prompt", "messages", "instruction", "conversations"}:
        return False
    return not columns.rows.missing([columns.mapping.get("output", "output")])


def _write_answers(columns: Columns, out: BinaryIO) -> Reading:
    ids = set()
    unused: dict[str, None] = {}
    for number, row in enumerate(map(columns.mapped, columns.rows), 1):
        id = as_text(row.pop("id", "")).strip()
        if not id or id in ids:
            raise Invalid(f"Row {number}: an answer needs an `id` of its own.")
        ids.add(id)
        stored.write(out, canonical({"id": id, "output": as_text(row.pop("output", ""))}) + b"\n")
        unused |= dict.fromkeys(row)
    return Reading(format=columns.rows.format, shapes={"answers": len(ids)}, unused_columns=list(unused))


def statistics(rows: Iterable[Task]) -> dict[str, Any]:
    """The gap shows whether the labels tell apart critiques that accept and critiques that object."""
    total: Counter[str] = Counter()
    for row in rows:
        chat = row.chat
        total["rows"] += 1
        total["completions"] += bool(
            row.reference or row.tool_calls or row.start or chat[-1].get("tool_calls")
        )
        total["characters"] += len(row.reference or "") + sum(len(message["content"]) for message in chat)
        if row.chosen and row.rejected:
            total["test" if row.split == "holdout" else "train"] += len(row.chosen) * len(row.rejected)
            for side, texts in (("chosen", row.chosen), ("rejected", row.rejected)):
                total[side] += len(texts)
                total[f"{side} correct"] += sum(conclusion(text) == "correct" for text in texts)
    if not total["chosen"]:
        return {"completions": total["completions"], "mean_characters": total["characters"] / total["rows"]}
    says_correct = {side: total[f"{side} correct"] / total[side] for side in ("chosen", "rejected")}
    return {
        "pairs": {"train": total["train"], "test": total["test"]},
        "says_correct": says_correct,
        "gap": says_correct["chosen"] - says_correct["rejected"],
    }
