"""A chat template: what it writes for a prompt and for an assistant's turn, and its options."""

import hashlib
import json
import os
import re
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from jinja2 import TemplateError

from packgate_workers.engine import EngineError

Message = dict[str, Any]

# A made-up chat shows what a template writes around each part of a turn.
QUESTION: list[Message] = [{"role": "user", "content": "(question)"}]
_ANSWER = "(answer)"
_THOUGHT = "(thought)"
_DEFAULTS_END = "{# packgate: decoding.template #}\n"


class ChatTemplate:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer

    def prompt(self, messages: list[Message], tools: list[Message] | None = None) -> str:
        return self._render(messages, tools, add_generation_prompt=True)

    def started(self, messages: list[Message], tools: list[Message] | None, start: str) -> str:
        """A prompt that ends with the start of the answer, which stands after any thought.

        The start is added by hand, as templates trim a message and would drop an open fence's newline.
        """
        prompt = self.prompt(messages, tools)
        if start.lstrip().startswith("<think>"):
            return re.sub(r"<think>\s*\Z", "", prompt) + start
        usual, needed = self._header_ends
        if not prompt.endswith(usual):
            return prompt + start
        return prompt.removesuffix(usual) + needed + start

    def turn(self, messages: list[Message], tools: list[Message] | None, reply: Message) -> str | None:
        """What follows the prompt. None if the chat with this reply does not begin with the prompt."""
        prompt = self.prompt(messages, tools)
        whole = self._render([*messages, reply], tools)
        return whole.removeprefix(prompt) if whole.startswith(prompt) else None

    def after_thought(self, tools: list[Message] | None, reply: Message) -> str:
        """The content, the calls and the closing of a reply that has no reasoning."""
        before, _ = self._around_answer(tools)
        return self._render([*QUESTION, reply], tools).removeprefix(before)

    @cached_property
    def closing(self) -> str:
        """What follows the content of a chat's last answer."""
        return self._around_answer(None)[1]

    @cached_property
    def around_thought(self) -> tuple[str, str] | None:
        """What a turn has before its reasoning, and between that and its content. None if it has none."""
        reply = {"role": "assistant", "content": _ANSWER, "reasoning_content": _THOUGHT}
        before, found, after = (self.turn(QUESTION, None, reply) or "").partition(_THOUGHT)
        return (before, after.partition(_ANSWER)[0]) if found else None

    @property
    def before_answer(self) -> str:
        """What a turn with no reasoning has before its content."""
        return self._header_ends[1]

    def before_next(self, *, called: bool) -> str:
        """What follows an answer, or a tool call, in a chat that goes on."""
        if called:
            call = {"id": "call00000", "type": "function", "function": {"name": _ANSWER, "arguments": {}}}
            result = {"role": "tool", "tool_call_id": "call00000", "content": "(result)"}
            rest: list[Message] = [{"role": "assistant", "content": "", "tool_calls": [call]}, result]
        else:
            rest = [{"role": "assistant", "content": _ANSWER}, *QUESTION]
        return self._render([*QUESTION, *rest], None).partition(_ANSWER)[2]

    @cached_property
    def _header_ends(self) -> tuple[str, str]:
        """How a prompt ends, and how the text before an answer's content ends, from where they differ."""
        prompt = self.prompt(QUESTION)
        before, _ = self._around_answer(None)
        shared = len(os.path.commonprefix([prompt, before]))  # noqa: RUF071
        return prompt[shared:], before[shared:]

    def _around_answer(self, tools: list[Message] | None) -> tuple[str, str]:
        whole = self._render([*QUESTION, {"role": "assistant", "content": _ANSWER}], tools)
        before, _, after = whole.partition(_ANSWER)
        return before, after

    @cached_property
    def _wants_parts(self) -> bool:
        """Some multimodal templates leave out content that is plain text, without an error."""
        try:
            return "(question)" not in self._apply(QUESTION, None, add_generation_prompt=True)
        except EngineError:
            return False

    def _render(
        self, messages: list[Message], tools: list[Message] | None, *, add_generation_prompt: bool = False
    ) -> str:
        if self._wants_parts:
            messages = [_in_parts(message) for message in messages]
        # Templates disagree on the form of a tool and of a call, and refuse another.
        described = tools and list(map(_with_description, tools))
        forms: list[Callable[[Message], Message]] = [dict, _with_short_ids, _with_arguments_as_text]
        refusals = []
        for offered, reshaped in product((tools, described), forms):
            try:
                return self._apply(list(map(reshaped, messages)), offered, add_generation_prompt)
            except EngineError as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _apply(
        self, messages: list[Message], tools: list[Message] | None, add_generation_prompt: bool
    ) -> str:
        try:
            text: str = self._tokenizer.apply_chat_template(
                messages, tools=tools, add_generation_prompt=add_generation_prompt, tokenize=False
            )
        except (TemplateError, TypeError) as error:
            raise EngineError(f"The pack's chat template refuses these messages: {error}") from error
        return text


def _in_parts(message: Message) -> Message:
    return message | {"content": [{"type": "text", "text": message["content"]}]}


def _with_description(tool: Message) -> Message:
    """The protocol lets a tool go without one, and gpt-oss's template does not."""
    function = tool.get("function")
    return tool | {"function": {"description": ""} | function} if isinstance(function, dict) else tool


def _with_short_ids(message: Message) -> Message:
    """Mistral's templates take only ids of nine letters and digits."""

    def short(id: Any) -> str:
        return hashlib.sha256(str(id).encode()).hexdigest()[:9]

    if message["role"] == "tool":
        return message | {"tool_call_id": short(message.get("tool_call_id", 0))}
    calls = [call | {"id": short(call.get("id", at))} for at, call in enumerate(_calls(message))]
    return message | {"tool_calls": calls} if calls else message


def _with_arguments_as_text(message: Message) -> Message:
    """DeepSeek's templates join the arguments to other text."""
    calls = []
    for call in _calls(message):
        function = call.get("function", call)
        arguments = json.dumps(function.get("arguments", {}), ensure_ascii=False)
        calls.append(call | {"function": function | {"arguments": arguments}})
    return message | {"tool_calls": calls} if calls else message


def _calls(message: Message) -> list[dict[str, Any]]:
    return [call for call in message.get("tool_calls") or () if isinstance(call, dict)]


def set_defaults(folder: Path, options: Mapping[str, bool | int | float | str]) -> None:
    """Write options into a pack's chat template, so that whatever serves the pack uses them too."""
    paths = [*folder.glob("chat_template.jinja"), *folder.glob("additional_chat_templates/*.jinja")]
    stored = {path: path.read_bytes().decode() for path in paths}
    for name in options:
        if not any(re.search(rf"\b{name}\b", without_defaults(text)) for text in stored.values()):
            raise EngineError(f"decoding.template: the model has no chat template that reads {name!r}.")
    defaults = "".join(
        f"{{% set {name} = {name} | default({json.dumps(value, ensure_ascii=False)}) %}}"
        for name, value in sorted(options.items())
    )
    for path, text in stored.items():
        own = without_defaults(text)
        wanted = defaults + _DEFAULTS_END + own if options else own
        if wanted != text:
            path.unlink()  # it may be a link into the store
            path.write_bytes(wanted.encode())


def without_defaults(template: str) -> str:
    return template.rpartition(_DEFAULTS_END)[2]
