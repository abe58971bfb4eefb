"""What an erasure looks for, and how it blanks that. Nothing here reads a file or the database."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from packgate.core.hashing import digest
from packgate.data import leaks
from packgate.data.tasks import Task, texts_in

ERASED = "[erased]"
TEXTS_REMEMBERED = 2**17

# Scripts without spaces count by the character.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|\d+|[^\W\d_\u0e00-\u0e7f\u3040-\u9fff]+")
# Our own ids, hashes and words, such as WEAK_PASS, which hold a record together.
_OURS = re.compile(r"[a-z]+_[0-9a-f]{16}|[0-9a-f]{64}|[a-z_]+(\.[a-z_]+)?|[A-Z_]+")
# Under these keys even one word is a person's or a model's, and under those the keys are too.
_FREE_TEXT = {"output", "answer", "reference", "references", "prompt", "content", "detail", "tags", "group"}
_FREE_KEYS = {"tags", "recall", "labels", "new_ids"}


def words(text: str) -> list[str]:
    """Without letter case, punctuation or the language after a fence, all of which a trace lacks too."""
    return _WORD.findall(re.sub(r"```\w*", " ", unicodedata.normalize("NFKC", text).casefold()))


def phrase(text: str) -> str:
    return f" {' '.join(words(text))} "


class Phrases:
    """Each is looked for as whole words, and only in a text that has its longest word."""

    def __init__(self, phrases: Iterable[str] = ()) -> None:
        self._by_word: dict[str, set[str]] = defaultdict(set)
        for one in filter(str.strip, phrases):
            self._by_word[max(one.split(), key=len)].add(one)

    def within(self, text: str) -> Iterator[str]:
        if self._by_word:
            whole = phrase(text)
            for word in self._by_word.keys() & whole.split():
                yield from (one for one in self._by_word[word] if one in whole)


@dataclass
class Sought:
    texts: Phrases  # the user gave these: a row that holds one goes
    questions: leaks.Holdout  # of the rows that the user named: so does a row that asks one
    chats: set[str]  # the digests of those rows' chats
    # These are known once the rows are found.
    fingerprints: set[str] = field(default_factory=set)
    own: Phrases = field(default_factory=Phrases)  # the texts that only those rows have
    names: set[str] = field(default_factory=set)  # of models, suites and so on, which are never blanked
    digests: dict[str, str] = field(default_factory=dict)  # of a dataset, before and after

    def is_row(self, row: dict[str, Any]) -> bool:
        if row.get("origin") in self.fingerprints:
            return True
        if any(any(self.texts.within(text)) for text in texts_in(row)):
            return True
        if not (self.chats and row.keys() & {"prompt", "messages"}):
            return False
        chat = Task.from_row(row).chat
        return digest(chat) in self.chats or any(self.questions.within([leaks.trace(chat)]))

    def is_in(self, text: str) -> bool:
        if any(self.texts.within(text)) or any(self.own.within(text)):
            return True
        if not self.chats:
            return False
        return any(self.questions.within([leaks.trace([{"role": "user", "content": text}])]))

    def is_anywhere_in(self, value: Any) -> bool:
        return any(map(self.is_in, texts_in(value)))

    def blanked(self, value: Any, key: str = "") -> Any:
        """A JSON value, with a mark in place of each text that holds what is sought."""
        if isinstance(value, dict):
            names = [self.blanked(name, "content") if key in _FREE_KEYS else name for name in value]
            inners = [self.blanked(inner, name) for name, inner in value.items()]
            return dict(zip(names, inners, strict=True))
        if isinstance(value, list):
            return [self.blanked(inner, key) for inner in value]
        if not isinstance(value, str):
            return value
        if key not in _FREE_TEXT and (value in self.names or _OURS.fullmatch(value)):
            return self.digests.get(value, value)
        return ERASED if self._was_in(value) else value

    @cached_property
    def _was_in(self) -> Callable[[str], bool]:
        """`is_in`, for after the rows are found. Every report repeats the same tasks and answers."""
        return lru_cache(TEXTS_REMEMBERED)(self.is_in)
