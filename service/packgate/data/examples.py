"""What a training method learns from each row of a dataset."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import ValidationError

from packgate.core.errors import Invalid, describe
from packgate.data import stored
from packgate.data.tasks import Task


def count(path: Path, method: str) -> int:
    return sum(1 for _ in each(stored.each_task(path), method))


def each(rows: Iterable[Task], method: str) -> Iterator[Task]:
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
