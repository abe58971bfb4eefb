"""Immutable rows: prompts, examples, preferences, a planner's answers, or a surgery's curriculum."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError
from sqlmodel import Session, col, or_, select

from packgate.core.errors import Invalid, NotFound, describe
from packgate.core.hashing import canonical
from packgate.data import apart, stored
from packgate.data.columns import Columns
from packgate.data.graders.verdict import conclusion
from packgate.data.taskfile import TaskFile
from packgate.data.tasks import Assets, Task, as_text
from packgate.schemas.responses.data import Reading
from packgate.schemas.suites import ReadOptions
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Dataset


@dataclass(frozen=True)
class Draft:
    """A dataset that is known to be good, and not yet stored."""

    dataset: Dataset
    reading: Reading
    file: Path

    def put(self, store: Store) -> None:
        with self.file.open("rb") as file:
            store.put(file)


def get(session: Session, name_or_digest: str) -> Dataset:
    """A name means the newest dataset that has it."""
    named = or_(Dataset.name == name_or_digest, Dataset.digest == name_or_digest)
    if not (dataset := session.exec(select(Dataset).where(named).order_by(col(Dataset.seq).desc())).first()):
        raise NotFound(f"There is no dataset {name_or_digest!r}.")
    return dataset


def draft(name: str, upload: Path, options: ReadOptions, folder: Path) -> Draft:
    """With its file in `folder`."""
    path = folder / "rows.jsonl"
    stats, reading = apart.run(partial(_write, upload, options, path), [upload])
    dataset = Dataset(name=name, digest=sha256_of(path), rows=sum(reading.shapes.values()), stats=stats)
    return Draft(dataset, reading, path)


def _write(upload: Path, options: ReadOptions, path: Path) -> tuple[dict[str, Any], Reading]:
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


def answers(store: Store, dataset: Dataset) -> dict[str, str]:
    rows = map(json.loads, store.path(dataset.digest).read_bytes().splitlines())
    return {row["id"]: row["output"] for row in rows}


def require_prompts(dataset: Dataset) -> None:
    if dataset.stats.get("shape") == "answers":
        raise Invalid(f"The dataset {dataset.name!r} has answers, and no prompts.")
    if not dataset.rows:
        raise Invalid(f"All rows of the dataset {dataset.name!r} were erased.")


def prompts(store: Store, dataset: Dataset) -> tuple[Task, ...]:
    require_prompts(dataset)
    return stored.all_tasks(store.path(dataset.digest), dataset.rows)


def rows_for(store: Store, dataset: Dataset, method: str) -> list[Task]:
    """Every row, with what the method learns from. No row is skipped."""
    return list(_examples(prompts(store, dataset), method))


def require_rows_for(store: Store, dataset: Dataset, method: str) -> None:
    """Raise what `rows_for` would, and hold no row in memory."""
    require_prompts(dataset)
    path = store.path(dataset.digest)
    apart.run(partial(_count_examples, path, method), [path])


def _count_examples(path: Path, method: str) -> int:
    return sum(1 for _ in _examples(stored.each_task(path), method))


def _examples(rows: Iterable[Task], method: str) -> Iterator[Task]:
    for number, row in enumerate(rows, 1):
        if method == "orpo" and not (row.chosen and row.rejected):
            raise Invalid(f"dataset: row {number} needs `chosen` and `rejected` for ORPO.")
        if method != "sft" or row.reference or row.tool_calls:
            yield row
            continue
        if not (turns := _taught_turns(row)):
            raise Invalid(
                f"dataset: row {number} needs a `completion`, or a last assistant message, for SFT."
            )
        try:
            yield from [row.answered(turn) for turn in turns]
        except ValidationError as error:
            raise Invalid(f"dataset: row {number}: {describe(error.errors())}.") from error


def _taught_turns(row: Task) -> list[int]:
    """Each assistant message, but for a greeting, an empty one, and one whose `weight` is 0."""
    chat = row.chat
    if chat[-1]["role"] == "user":
        return []
    opening = next(turn for turn, message in enumerate(chat) if message["role"] != "assistant")
    return [
        turn
        for turn, message in enumerate(chat)
        if turn > opening and message["role"] == "assistant" and message.get("weight") != 0
        if message["content"] or message.get("tool_calls") or message.get("function_call")
    ]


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
