"""Text to token ids and back. Training and generation both go through here, so they agree."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jinja2 import TemplateError
from transformers import AutoTokenizer, GenerationConfig

from packgate_workers.engine import EngineError

Message = dict[str, Any]


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    started: bool  # it ends inside the answer


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._inner = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        ends = GenerationConfig.from_pretrained(folder).eos_token_id
        self.ends: list[int] = [ends] if isinstance(ends, int) else list(ends or [])

    def prompt(self, messages: list[Message], tools: list[Message] | None = None) -> Prompt:
        """Apply the chat template. A last assistant message is the start of the answer."""
        start = messages[-1]["content"] if messages[-1]["role"] == "assistant" else None
        turns = messages if start is None else messages[:-1]
        if self._inner.chat_template:
            # Appended by hand, as templates trim a message and would drop an open fence's newline.
            text = self._render(turns, tools=tools, add_generation_prompt=True) + (start or "")
        else:
            text = "\n".join(message["content"] or "" for message in messages)
        # A template writes its own start token.
        tokens = self._inner.encode(text, add_special_tokens=not self._inner.chat_template)
        if not tokens:
            raise EngineError(f"The prompt {text!r} has no tokens.")
        return Prompt(text, tokens, start is not None)

    def plain(self, text: str) -> Prompt:
        """Text to be continued, outside any chat."""
        return Prompt(text, self._inner.encode(text), True)

    def completion(self, prompt: Prompt, text: str, *, end: bool) -> list[int]:
        """The ids that generation has to produce after `prompt`, whose own ids never change."""
        before = self._encode(prompt.text)
        joined = self._encode(prompt.text + text)
        aligned = len(joined) > len(before) and joined[: len(before)] == before
        tokens = joined[len(before) :] if aligned else self._encode(text)
        return tokens + self._turn_end if end else tokens

    def text(self, prompt: Prompt, tokens: list[int]) -> str:
        # Some tokenizers drop a leading space, which matters in the middle of an answer.
        context = prompt.tokens[-4:] if prompt.started else []
        return self.decode(context + tokens)[len(self.decode(context)) :]

    def decode(self, tokens: list[int]) -> str:
        text: str = self._inner.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False)
        return text

    @cached_property
    def _turn_end(self) -> list[int]:
        """Of the tokens that end generation, the one that the template closes an answer with."""
        closing: list[int] = []
        if self._inner.chat_template:
            chat = [{"role": "user", "content": "question"}, {"role": "assistant", "content": "<answer>"}]
            closing = self._encode(self._render(chat).rpartition("<answer>")[2])
        return [token for token in [*closing, self._inner.eos_token_id, *self.ends] if token in self.ends][:1]

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._inner.encode(text, add_special_tokens=False)
        return tokens

    def _render(self, messages: list[Message], **options: Any) -> str:
        try:
            return str(self._inner.apply_chat_template(messages, tokenize=False, **options))
        except TemplateError as error:
            raise EngineError(f"The pack's chat template refuses these messages: {error}") from error
