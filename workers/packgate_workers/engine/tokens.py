"""Text to token ids and back. Training and generation both go through here, so they agree."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from transformers import AutoTokenizer, GenerationConfig

from packgate_workers.engine import EngineError
from packgate_workers.engine.templates import ChatTemplate, Message


@dataclass(frozen=True)
class Prompt:
    text: str
    tokens: list[int]
    started: bool  # it ends inside the answer


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        self._inner = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.template = ChatTemplate(self._inner) if self._inner.chat_template else None
        ends = GenerationConfig.from_pretrained(folder).eos_token_id
        self.ends: list[int] = [ends] if isinstance(ends, int) else list(ends or [])

    def prompt(self, messages: list[Message], tools: list[Message] | None = None) -> Prompt:
        """Apply the chat template. A last assistant message is the start of the answer."""
        last = messages[-1]
        started = last["role"] == "assistant"
        if self.template is None:
            text = "\n".join(message["content"] or "" for message in messages)
        elif started and last["content"]:
            text = self.template.started(messages[:-1], tools, last["content"])
        else:
            text = self.template.prompt(messages[:-1] if started else messages, tools)
        # A template writes its own start token.
        tokens = self._inner.encode(text, add_special_tokens=self.template is None)
        if not tokens:
            raise EngineError(f"The prompt {text!r} has no tokens.")
        return Prompt(text, tokens, started and bool(last["content"]))

    def plain(self, text: str) -> Prompt:
        """Text to be continued, outside any chat."""
        return Prompt(text, self._inner.encode(text), True)

    def without_start(self, text: str) -> str:
        """A prompt for a server that adds the start token by itself, and would double it."""
        start = self._inner.bos_token
        adds_it = start and self._inner.encode("")[:1] == [self._inner.bos_token_id]
        return text.removeprefix(start) if adds_it else text

    def completion(self, prompt: Prompt, text: str, *, end: bool) -> list[int]:
        """The ids that generation has to produce after `prompt`, whose own ids never change."""
        before = self._encode(prompt.text)
        joined = self._encode(prompt.text + text)
        aligned = len(joined) > len(before) and joined[: len(before)] == before
        tokens = joined[len(before) :] if aligned else self._encode(text)
        return tokens + self._answer_end if end else tokens

    def turn(self, prompt: Prompt, text: str, *, called: bool) -> list[int]:
        """The ids of a turn that the template wrote, as far as the token that ends generation."""
        assert self.template
        tokens = self.completion(prompt, text, end=False)
        for at, token in enumerate(tokens):
            if token in self.ends:
                return tokens[: at + 1]
        # GLM's turns end with the next one's first token, and a base model has an end of its own.
        tokens = self.completion(prompt, text.removesuffix(self.template.closing), end=False)
        return tokens + (self._end(called=True) if called else self._answer_end)

    def text(self, prompt: Prompt, tokens: list[int], *, special: bool = False) -> str:
        # Some tokenizers drop a leading space, which matters in the middle of an answer.
        context = prompt.tokens[-4:] if prompt.started else []
        skipped = len(self.decode(context, special=special))
        return self.decode(context + tokens, special=special)[skipped:]

    def decode(self, tokens: list[int], *, special: bool = False) -> str:
        """`special` keeps the special tokens, which may be the tags of a thought or a call."""
        text: str = self._inner.decode(
            tokens, skip_special_tokens=not special, clean_up_tokenization_spaces=False
        )
        return text

    def without_special(self, text: str) -> str:
        return self._special.sub("", text)

    def parse(self, prompt: Prompt, tokens: list[int], tools: list[Message] | None) -> dict[str, Any] | None:
        """The message that the tokenizer's own response parser finds, if it has one that can read this."""
        if getattr(self._inner, "response_template", None) is None:
            return None
        try:
            message: dict[str, Any] = self._inner.parse_response(
                self.decode(tokens, special=True), prefix=prompt.text, tools=tools
            )
        except (ValueError, TypeError, KeyError, RecursionError):
            return None
        return message

    @cached_property
    def _special(self) -> re.Pattern[str]:
        added = self._inner.added_tokens_decoder.values()
        names = sorted((token.content for token in added if token.special), key=len, reverse=True)
        return re.compile("|".join(map(re.escape, names)))

    @cached_property
    def _answer_end(self) -> list[int]:
        return self._end(called=False)

    def _end(self, *, called: bool) -> list[int]:
        """Of the tokens that end generation, the first that the template writes after such a turn."""
        written = ""
        if self.template:
            written = self.template.closing + self.template.before_next(called=called)
        choices = [*self._encode(written), self._inner.eos_token_id, *self.ends]
        return [token for token in choices if token in self.ends][:1]

    def _encode(self, text: str) -> list[int]:
        tokens: list[int] = self._inner.encode(text, add_special_tokens=False)
        return tokens
