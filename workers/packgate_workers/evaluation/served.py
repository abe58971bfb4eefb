"""Tasks as requests to a runner, which applies its own chat template and parsers as it would for a client."""

import json
from typing import Any

from packgate.data.tasks import Task
from packgate_workers.engine.generate import Decoder
from packgate_workers.evaluation.turns import Reading
from packgate_workers.runners.server import Request


def request(
    reading: Reading, decoder: Decoder, seed: int, template_options: dict[str, Any] | None
) -> Request:
    """Chat servers have no common way to take the start of an answer, so that goes as a text to continue."""
    body: dict[str, Any] = {"max_tokens": decoder.max_new_tokens, "seed": seed % 2**31}
    if reading.stops and not reading.may_think:  # a server would search a thought for them too
        body["stop"] = list(reading.stops)
    if reading.prompt.started or reading.tokenizer.template is None:
        body["prompt"] = reading.tokenizer.without_start(reading.prompt.text)
    else:
        body["messages"] = _messages(reading.task)
        if reading.task.tools:
            body["tools"] = reading.task.tools
        if template_options:
            body["chat_template_kwargs"] = template_options
    return Request(body, decoder.temperature, decoder.repetition_penalty)


def _messages(task: Task) -> list[dict[str, Any]]:
    """The protocol wants each call with an id, and its arguments as text."""
    chat = task.chat[:-1] if task.chat[-1]["role"] == "assistant" else task.chat
    messages = []
    unanswered: list[str] = []
    for at, message in enumerate(chat):
        message = dict(message)
        if message.get("tool_calls"):
            calls = [_call(call, f"c{at:04}{n:04}") for n, call in enumerate(message["tool_calls"])]
            message["tool_calls"] = calls
            unanswered = [call["id"] for call in calls]
        elif message["role"] == "tool" and unanswered:
            message.setdefault("tool_call_id", unanswered.pop(0))
        messages.append(message)
    return messages


def _call(call: dict[str, Any], id: str) -> dict[str, Any]:
    function = call.get("function", call)
    arguments = function.get("arguments", {})
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    written = {"name": function.get("name"), "arguments": arguments}
    return {"id": call.get("id") or id, "type": "function", "function": written}
