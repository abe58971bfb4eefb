"""Rows as trainers' files have them (OpenAI chat, Alpaca, ShareGPT, preferences), as task rows."""

from typing import Any

from packgate.core.errors import Invalid
from packgate.data.readers import Row
from packgate.data.tasks import answer_fields, as_text, unpacked

COLUMNS = ("completion", "instruction", "input", "output", "system", "history", "conversations")
_ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    "developer": "system",
    "human": "user",
    "gpt": "assistant",
    "function_call": "assistant",
    "function": "tool",
    "observation": "tool",
}
_BODIES = {"content", "value", "tool_calls", "function_call"}


def shape_of(row: Row) -> str:
    if "chosen" in row and "rejected" in row:
        return "preference"
    if "messages" in row:
        return "OpenAI chat"
    if "conversations" in row:
        return "ShareGPT"
    if "instruction" in row and "prompt" not in row:
        return "Alpaca"
    return "prompt and completion" if "completion" in row else "prompt"


def as_task_row(given: Row, *, is_table: bool) -> Row:
    row = dict(given)
    if "instruction" in row and not row.keys() & {"prompt", "messages", "conversations"}:
        _from_alpaca(row)
    _read_prompt(row, is_table)
    if "completion" in row and "reference" not in row:
        completion = row.pop("completion")
        turns = _turns(completion, is_table)
        row = (answer_fields(_reply(turns)) if turns else {"reference": completion}) | row
    _read_preference(row, is_table)
    if "messages" in row and "functions" in row and "tools" not in row:
        functions = unpacked(row.pop("functions"))
        row["tools"] = [{"type": "function", "function": function} for function in functions]
    return row


def with_system(row: Row, default: str | None) -> Row:
    """With its `system` column as its first message, or else the default, if it has no system message."""
    row = dict(row)
    own = as_text(row.pop("system", None) or row.pop("system_prompt", None))
    system = own if own and own.strip() else default
    if not system or not (chat := as_chat(row)):
        return row
    if present := [message.get("content") for message in chat if message["role"] == "system"]:
        if own and own.strip() != str(present[0]).strip():
            raise Invalid("it has a system message, and a `system` column with another text.")
        return row
    row.pop("prompt", None)
    return row | {"messages": [{"role": "system", "content": system}, *chat]}


def as_chat(row: Row) -> list[Row]:
    """Empty if the row lacks a prompt, or has two, which its validation will say."""
    prompt = row.get("prompt", "").strip()
    if "messages" in row:
        return [] if prompt else row["messages"]
    return [{"role": "user", "content": row["prompt"]}] if prompt else []


def _from_alpaca(row: Row) -> None:
    parts = (as_text(row.pop(name, "")) for name in ("instruction", "input"))
    prompt = "\n\n".join(filter(None, parts))
    history = unpacked(row.pop("history", []))
    if not isinstance(history, list) or not all(
        isinstance(pair, list) and len(pair) == 2 for pair in history
    ):
        raise Invalid("`history` must be a list of pairs, each a question and its answer.")
    earlier = [
        {"role": role, "content": text}
        for pair in history
        for role, text in zip(("user", "assistant"), pair, strict=True)
    ]
    row |= {"messages": [*earlier, {"role": "user", "content": prompt}]} if earlier else {"prompt": prompt}
    if "output" in row and "reference" not in row:
        row["reference"] = row.pop("output")


def _read_prompt(row: Row, is_table: bool) -> None:
    if "conversations" in row and "messages" not in row:
        row["messages"] = row.pop("conversations")
    if "messages" in row:
        listed = _as_list(unpacked(row.pop("messages")))
        if listed:
            row["messages"] = [_message(one) for one in listed]
    elif turns := _turns(row.get("prompt"), is_table):
        del row["prompt"]
        row["messages"] = turns
    if "prompt" in row:
        row["prompt"] = as_text(row["prompt"])


def _read_preference(row: Row, is_table: bool) -> None:
    chosen, rejected = (_turns(row.get(side), is_table) for side in ("chosen", "rejected"))
    if not (chosen and rejected):
        return
    if chosen[:-1] != rejected[:-1]:
        raise Invalid("`chosen` and `rejected` may differ only in their last message.")
    if chosen[:-1]:  # each repeats the prompt
        row.pop("prompt", None)
        row["messages"] = chosen[:-1]
    for side, turns in (("chosen", chosen), ("rejected", rejected)):
        fields = answer_fields(_reply(turns[-1:]))
        if fields.keys() - {"reference"}:
            raise Invalid(f"`{side}` has tool calls or reasoning, and a preference is only text.")
        row[side] = fields.get("reference", "")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _turns(value: Any, is_table: bool) -> list[Row]:
    """The messages, if the value is one or a list of them. Other JSON with a `role` is just an answer."""
    found = unpacked(value)
    if isinstance(value, str) and isinstance(found, dict) and not is_table:
        return []
    listed = _as_list(found)
    if not all(isinstance(one, dict) and _role(one) in _ROLES and one.keys() & _BODIES for one in listed):
        return []
    return [_message(one) for one in listed]


def _role(message: Row) -> str:
    return str(message.get("role", message.get("from"))).strip().lower()


def _message(given: Any) -> Row:
    if not isinstance(given, dict):
        raise Invalid("`messages` must be a list of objects, each with `role` and `content`.")
    renamed = {"from": "role", "value": "content"}
    message: Row = {renamed.get(name) or name: value for name, value in given.items()}
    role = _role(given)
    parts = message.get("content")
    if isinstance(parts, list):
        if not all(isinstance(part, dict) and isinstance(part.get("text"), str) for part in parts):
            raise Invalid("a message has a part that is not text.")
        message["content"] = "".join(part["text"] for part in parts)
    calls = unpacked(message.get("content")) if role == "function_call" else None
    if isinstance(calls, dict | list):
        message["content"] = ""
        message["tool_calls"] = [{"type": "function", "function": call} for call in _as_list(calls)]
    elif call := message.pop("function_call", None):
        message["tool_calls"] = [{"type": "function", "function": call}]
    if not given.keys() & _BODIES:
        raise Invalid(f"a message has no `content`. Its fields are {', '.join(given)}.")
    return message | {"role": _ROLES.get(role, role), "content": as_text(message.get("content"))}


def _reply(turns: list[Row]) -> Row:
    if [turn["role"] for turn in turns] != ["assistant"]:
        raise Invalid("an answer must be text, or one assistant message.")
    return turns[0]
