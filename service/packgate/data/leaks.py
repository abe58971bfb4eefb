"""Whether something that is trained on holds the question of a holdout task.

A row leaves a trace: its loose text. A pack's `trained_on` keeps the traces, so that the same search
keeps a row out of training, and later tells what a pack has seen.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, takewhile
from typing import Any

Chat = Sequence[dict[str, Any]]
# A trace holds a question if it holds all of its parts.
Question = tuple[str, ...]

# Tells a trace from a fingerprint, which is all that older packs keep.
TRACE = "chat:"
# The longer a question, the less must set it apart from the text around it. In words:
PHRASE, SENTENCE, UNMISTAKABLE = 3, 5, 10
ANCHOR_TOKENS = 3

_TOKEN = re.compile(r"\w+(?:[.,']\w+)*|[^\w\s]")
_STOPS = ".?!\u3002"
_QUOTES = "\"'\u201c\u201d\u2018\u2019\u00ab\u00bb`"
_OPENS = f"\n:>]{_QUOTES}"
_CLOSES = f"\n<[{_QUOTES}"


def trace(chat: Chat) -> str:
    asked, context = _parts(chat)
    return TRACE + "\n".join([*asked, *context])


class Holdout:
    """The questions of one suite's holdout tasks."""

    def __init__(self, train: Iterable[Chat], holdout: Mapping[str, Chat]) -> None:
        common = _Common(chain(train, holdout.values()))
        asked = [(id, one) for id, chat in holdout.items() for one in _questions(chat, common)]
        # A question is looked for only in the traces that have its rarest run of tokens.
        counts = Counter(anchor for _, question in asked for anchor in _anchors(question))
        self._by_anchor: dict[tuple[str, ...], list[tuple[str, Question]]] = defaultdict(list)
        for id, question in asked:
            self._by_anchor[min(_anchors(question), key=counts.__getitem__)].append((id, question))
        self._sizes = {len(anchor) for anchor in self._by_anchor}

    def within(self, traces: Iterable[str]) -> Iterator[str]:
        """The ids of the tasks whose question one of the traces holds."""
        for entry in traces:
            if not entry.startswith(TRACE):
                continue
            text = entry.removeprefix(TRACE)
            tokens = text.split()
            runs = {run for size in self._sizes for run in _runs(tokens, size)}
            for anchor in runs & self._by_anchor.keys():
                for id, question in self._by_anchor[anchor]:
                    if all(_holds(text, part) for part in question):
                        yield id


class _Common:
    """What the tasks of a suite share, which therefore tells none of them from another."""

    def __init__(self, chats: Iterable[Chat]) -> None:
        self.tasks = 0
        self.counts: Counter[str] = Counter()  # how many tasks have each part
        # The tokens that every last user turn begins with, and ends with: a template.
        self.opening: list[str] = []
        self.ending: list[str] = []
        for chat in chats:
            asked, context = _parts(chat)
            self.counts.update({*asked, *context})
            tokens = asked[-1].split() if asked else []
            self.opening = _shared(self.opening, tokens) if self.tasks else tokens
            self.ending = _shared(self.ending, tokens[::-1]) if self.tasks else tokens[::-1]
            self.tasks += 1

    def is_boilerplate(self, part: str) -> bool:
        return self.counts[part] > max(1, self.tasks / 2)

    def without_template(self, last_turn: str) -> str:
        tokens = last_turn.split()
        return " ".join(tokens[len(self.opening) : len(tokens) - len(self.ending)])


def _shared(one: list[str], other: list[str]) -> list[str]:
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    return [token for token, _ in alike]


def _questions(chat: Chat, common: _Common) -> set[Question]:
    """The forms in which a task's question may turn up."""
    asked, context = _parts(chat)
    if not asked:
        return set()
    # Few-shot turns that most tasks have are no part of it. A document in the system message is.
    own = [turn for turn in asked if not common.is_boilerplate(turn)] or asked
    rarest = min(common.counts[turn] for turn in asked)
    own += [part for part in context if common.counts[part] < rarest]
    forms = [own]
    if common.counts[own[-1]] == 1 and _words(own[-1]) >= UNMISTAKABLE:
        forms.append(own[-1:])
    bare = common.without_template(asked[-1])
    if own == asked[-1:] and _words(bare) >= PHRASE:
        forms.append([bare])
    return {tuple(_flat(part) for part in form) for form in forms}


def _parts(chat: Chat) -> tuple[list[str], list[str]]:
    """The user's turns, and the rest: the start of the answer as text, and other messages as digests."""
    asked, context = [], []
    for number, message in enumerate(chat, 1):
        if message["role"] == "user":
            asked.append(_loose(message["content"]))
        elif message["role"] == "assistant" and number == len(chat):
            context.append(_loose(message["content"]))
        elif message["content"]:
            text = "".join(message["content"].casefold().split())
            context.append(hashlib.sha256(text.encode()).hexdigest()[:16])
    return list(filter(None, asked)), list(filter(None, context))


def _loose(text: str) -> str:
    """Its tokens without letter case or fences, with one space or one line break between each two."""
    text = re.sub(r"```\w*", "\n", unicodedata.normalize("NFKC", text).casefold())
    lines = (" ".join(_TOKEN.findall(line)) for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _flat(part: str) -> str:
    flat = part.replace("\n", " ")
    return flat.rstrip(f" {_STOPS}") or flat


def _words(part: str) -> int:
    # Scripts that put no spaces between words have about two characters to a word.
    unspaced = re.findall(r"[\u0e00-\u0e7f\u3040-\u9fff]{2}", part)
    return len(unspaced) + sum(token[0].isalnum() for token in part.split())


def _runs(tokens: list[str], size: int) -> Iterator[tuple[str, ...]]:
    return zip(*(tokens[start:] for start in range(size)), strict=False)


def _anchors(question: Question) -> Iterator[tuple[str, ...]]:
    for part in question:
        tokens = part.split()
        yield from _runs(tokens, min(ANCHOR_TOKENS, len(tokens)))


def _holds(text: str, part: str) -> bool:
    """As a question of its own: "what is 2 + 3" is not held by "what is 2 + 3 + 4"."""
    text = f"\n{text}\n"
    flat = text.replace("\n", " ")
    start = flat.find(f" {part} ")
    while start >= 0:
        end = start + 1 + len(part)
        if _stands_apart(_words(part), text[: start + 1].rstrip(" ")[-1], text[end:].lstrip(" ")):
            return True
        start = flat.find(f" {part} ", start + 1)
    return False


def _stands_apart(words: int, before: str, after: str) -> bool:
    if words < PHRASE:
        return before in _OPENS and after.lstrip(f" {_STOPS}")[0] in _CLOSES
    opens = words >= SENTENCE or before in _OPENS + _STOPS
    return words >= UNMISTAKABLE or (opens and after[0] in _CLOSES + _STOPS)
