"""Rows as trainers' files have them (OpenAI chat, Alpaca, ShareGPT, preferences), as task rows."""

from collections.abc import Mapping
from typing import Any

from packgate.core.errors import Invalid
from packgate.data.readers import Row
from packgate.data.tasks import unpacked

COLUMNS = ("completion", "instruction", "input", "output", "system", "history", "conversations")
_ROLES = {"human": "user", "gpt": "assistant", "function_call": "assistant", "observation": "tool"}


def mapped(rows: list[Row], columns: Mapping[str, str]) -> list[Row]:
    """`columns` gives, for a field, the column that holds it."""
    for field, column in columns.items():
        if not any(column in row for row in rows):
            raise Invalid(
                f"columns: {field} is to come from {column!r}, and the file has {', '.join(rows[0])}."
            )
    moved = {*columns, *columns.values()}
    return [
        {name: value for name, value in row.items() if name not in moved}
        | {field: row[column] for field, column in columns.items() if column in row}
        for row in rows
    ]


def as_task_row(given: Row) -> Row:
    row = dict(given)
    if "instruction" in row and not row.keys() & {"prompt", "messages", "conversations"}:
        _from_alpaca(row)
    for name in ("messages", "conversations", "prompt"):
        if (name == "messages" or "messages" not in row) and (turns := _turns(row.get(name))):
            del row[name]
            row["messages"] = _system(given) * (name == "conversations") + turns
    if "completion" in row:
        completion = row.pop("completion")
        row.setdefault("reference", _answer(turns) if (turns := _turns(completion)) else completion)
    if all(sides := [_turns(row.get(side)) for side in ("chosen", "rejected")]):
        if sides[0][:-1] != sides[1][:-1]:
            raise Invalid("`chosen` and `rejected` may differ only in their last message.")
        if sides[0][:-1]:  # each repeats the prompt
            row.pop("prompt", None)
            row["messages"] = sides[0][:-1]
        row["chosen"], row["rejected"] = (_answer(turns[-1:]) for turns in sides)
    return row


def _from_alpaca(row: Row) -> None:
    prompt = "\n\n".join(str(part) for name in ("instruction", "input") if (part := row.pop(name, "")) != "")
    history = unpacked(row.pop("history", []))
    if not isinstance(history, list) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in history
    ):
        raise Invalid("`history` must be a list of pairs, each a question and its answer.")
    earlier = _system(row) + [
        {"role": role, "content": text}
        for pair in history
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    row |= {"messages": [*earlier, {"role": "user", "content": prompt}]} if earlier else {"prompt": prompt}
    if "output" in row:
        row.setdefault("reference", row.pop("output"))


def _system(row: Row) -> list[Row]:
    return [{"role": "system", "content": row["system"]}] if row.get("system") else []


def _turns(value: Any) -> list[Row]:
    """The messages, if the value is one or a list of them."""
    listed = [found] if isinstance(found := unpacked(value), dict) else found
    if not isinstance(listed, list) or not all(
        isinstance(one, dict) and ("role" in one or {"from", "value"} <= one.keys()) for one in listed
    ):
        return []
    return [_message(one) for one in listed]


def _message(given: Row) -> Row:
    message = {{"from": "role", "value": "content"}.get(name, name): value for name, value in given.items()}
    role = str(message["role"]).strip().lower()
    if isinstance(parts := message.get("content"), list):
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
            raise Invalid("a message has a part that is not text.")
        message["content"] = "".join(part["text"] for part in parts)
    return message | {"role": _ROLES.get(role, "system" if role == "developer" else role)}


def _answer(turns: list[Row]) -> Any:
    if [turn["role"] for turn in turns] != ["assistant"]:
        raise Invalid("an answer must be text, or one assistant message.")
    return turns[0].get("content")
