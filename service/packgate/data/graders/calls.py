"""Compare the tool calls that an answer makes with those that it should make."""

import json
from collections.abc import Sequence
from contextlib import suppress

from packgate.data.answers import Answer
from packgate.data.graders import fences, toolcalls, values
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Task, ToolCall


def compare(task: Task, answer: Answer, expected: Sequence[ToolCall]) -> Grade:
    """Every call and no other, in any order."""
    tools = task.tools or [_tool_of(call) for call in expected]
    content, made = toolcalls.extract(task.start + answer.text, tools)
    if made and toolcalls.OPENER.search(content):
        return Grade("wrong answer", "One of its calls cannot be read.")
    try:
        made += _among_prose(content, tools)
    except ValueError:
        return Grade("no code found", "Its JSON is broken.")
    if not made or toolcalls.OPENER.search(content):
        return Grade("no code found", "It makes no tool call that can be read.")
    missing = list(expected)
    for call in made:
        same = [wanted for wanted in missing if _same(call, wanted)]
        if not same:
            wanted = ", ".join(map(_shown, expected))
            return right_if(False, f"It calls {_shown(call)}. The expected calls are {wanted}.")
        missing.remove(same[0])
    return right_if(not missing, f"It does not call {', '.join(map(_shown, missing))}.")


def _tool_of(call: ToolCall) -> dict[str, object]:
    """For a task that lists no tools, the expected call shows which arguments are strings."""
    strings = {name: {"type": "string"} for name, value in call.arguments.items() if isinstance(value, str)}
    return {"name": call.name, "parameters": {"properties": strings}}


def _among_prose(text: str, tools: toolcalls.Tools) -> list[ToolCall]:
    """A model with no form of its own writes its calls in fences, or as JSON in a sentence."""
    calls = []
    for part in [*fences.blocks(text, {"json", "python"}), fences.prose(text)]:
        if untagged := toolcalls.read_untagged(part, tools):
            calls += untagged
        elif '"name"' in part:
            for value in values.each(part):
                with suppress(ValueError):
                    calls += toolcalls.from_json(value)
    return calls


def _same(call: ToolCall, expected: ToolCall) -> bool:
    return call.name == expected.name and values.equal(call.arguments, expected.arguments)


def _shown(call: ToolCall) -> str:
    return f"{call.name}({json.dumps(call.arguments, ensure_ascii=False)})"
