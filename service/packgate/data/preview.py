"""A task, as an upload shows it back."""

from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from packgate.data.tasks import Task, ToolCall
from packgate.schemas.responses.data import Call, Message, Preview


def of(task: Task) -> Preview:
    return Preview(
        id=task.id,
        messages=[_message(message) for message in task.chat],
        tools=[_name(tool) for tool in task.tools],
        references=task.references,
        tool_calls=[_call(call) for call in task.calls],
        conditions=[":".join(filter(None, (one.type, one.value))) for one in task.assertions],
    )


def _message(message: dict[str, Any]) -> Message:
    shown = Message(role=message["role"], content=message["content"])
    # An earlier turn's calls go to the chat template in whatever form they have.
    with suppress(ValidationError, TypeError):
        shown.tool_calls = [_call(ToolCall.model_validate(call)) for call in message.get("tool_calls", [])]
    return shown


def _call(call: ToolCall) -> Call:
    return Call(name=call.name, arguments=call.arguments)


def _name(tool: dict[str, Any]) -> str:
    function = tool.get("function")
    return str((function if isinstance(function, dict) else tool).get("name", ""))
