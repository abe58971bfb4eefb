"""Immutable rows: prompts, examples, preferences, a planner's answers, or a surgery's curriculum."""

import json
from collections.abc import Mapping, Sequence
from itertools import islice
from statistics import fmean
from typing import Any, BinaryIO

from sqlmodel import Session, col, or_, select

from packgate.core.errors import Invalid, NotFound
from packgate.core.hashing import canonical
from packgate.data import suites, taskfile
from packgate.data.graders.verdict import conclusion
from packgate.data.readers import Row
from packgate.data.tasks import Assets, Task
from packgate.storage.store import Store
from packgate.storage.tables import Dataset


def get(session: Session, name_or_digest: str) -> Dataset:
    """A name means the newest dataset that has it."""
    named = or_(Dataset.name == name_or_digest, Dataset.digest == name_or_digest)
    if not (dataset := session.exec(select(Dataset).where(named).order_by(col(Dataset.seq).desc())).first()):
        raise NotFound(f"There is no dataset {name_or_digest!r}.")
    return dataset


def stored(store: Store, name: str, file: BinaryIO, columns: Mapping[str, str]) -> Dataset:
    rows = taskfile.read(file, columns)
    asks = {"prompt", "messages", "instruction", "conversations"}
    if "id" in rows[0] and any("output" in row for row in rows) and not rows[0].keys() & asks:
        return _stored_answers(store, name, rows)
    tasks = taskfile.checked(rows, None, Assets())
    tasks = [task.model_copy(update={"id": task.id or str(number)}) for number, task in enumerate(tasks)]
    return Dataset(name=name, digest=suites.put_tasks(store, tasks), rows=len(tasks), stats=statistics(tasks))


def _stored_answers(store: Store, name: str, rows: list[Row]) -> Dataset:
    ready: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        if (id := str(row.get("id", "")).strip()) in ready or not id:
            raise Invalid(f"Row {number}: an answer needs an `id` of its own.")
        ready[id] = str(row.get("output", ""))
    content = b"".join(canonical({"id": id, "output": output}) + b"\n" for id, output in ready.items())
    return Dataset(name=name, digest=store.put(content), rows=len(ready), stats={"shape": "answers"})


def answers(store: Store, dataset: Dataset) -> dict[str, str]:
    rows = map(json.loads, store.path(dataset.digest).read_bytes().splitlines())
    return {row["id"]: row["output"] for row in rows}


def first_rows(store: Store, dataset: Dataset, count: int) -> list[str]:
    with store.path(dataset.digest).open() as lines:
        return [json.dumps(json.loads(line), ensure_ascii=False) for line in islice(lines, count)]


def prompts(store: Store, dataset: Dataset) -> tuple[Task, ...]:
    if dataset.stats.get("shape") == "answers":
        raise Invalid(f"The dataset {dataset.name!r} has answers, and no prompts.")
    return suites.tasks_in(store.path(dataset.digest))


def rows_for(store: Store, dataset: Dataset, method: str) -> list[Task]:
    """Every row, with what the method learns from. No row is skipped."""
    rows = []
    for number, row in enumerate(prompts(store, dataset), 1):
        if method == "orpo" and not (row.chosen and row.rejected):
            raise Invalid(f"dataset: row {number} needs `chosen` and `rejected` for ORPO.")
        if method == "sft" and not (row.reference or row.tool_calls):
            if not (turns := _taught_turns(row)):
                raise Invalid(
                    f"dataset: row {number} needs a `completion`, or an assistant message, for SFT."
                )
            rows += [row.answered(turn) for turn in turns]
        else:
            rows.append(row)
    return rows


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


def statistics(rows: Sequence[Task]) -> dict[str, Any]:
    """The gap shows whether the labels tell apart critiques that accept and critiques that object."""
    if not (groups := [row for row in rows if row.chosen and row.rejected]):
        return {
            "completions": sum(bool(row.reference or row.start) for row in rows),
            "mean_characters": fmean(
                len(row.reference or "") + sum(len(message["content"]) for message in row.chat)
                for row in rows
            ),
        }
    pairs = {"train": 0, "test": 0}
    for row in groups:
        pairs["test" if row.split == "holdout" else "train"] += len(row.chosen) * len(row.rejected)
    chosen = fmean(conclusion(text) == "correct" for row in groups for text in row.chosen)
    rejected = fmean(conclusion(text) == "correct" for row in groups for text in row.rejected)
    return {
        "pairs": pairs,
        "says_correct": {"chosen": chosen, "rejected": rejected},
        "gap": chosen - rejected,
    }
