"""Where each row of an upload goes in a suite's next version: the task it replaces, its id, its split."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from packgate.core.errors import Invalid
from packgate.core.hashing import digest, in_share
from packgate.data.tasks import Task, fingerprint


@dataclass(frozen=True, slots=True)
class Key:
    """All that placing needs of a task, so that a large suite fits in memory."""

    id: str
    split: str | None
    group: str | None
    exact: int  # of its prompt
    prompt: int  # of its prompt, but for the blanks around each message
    fingerprint: str
    question: str  # its fingerprint without its system message
    system: int

    @classmethod
    def of(cls, task: Task) -> "Key":
        chat = task.chat
        systems = [message["content"] for message in chat if message["role"] == "system"]
        question = task.fingerprint
        if systems:
            question = fingerprint([message for message in chat if message["role"] != "system"])
        elif system := task.columns.get("system"):
            # Such a column was once stored and not sent. The same row, sent again, must find its task.
            chat = [{"role": "system", "content": str(system)}, *chat]
        tidy = [message | {"content": _tidy(message["content"])} for message in chat]
        prompt = int(digest([tidy, task.tools, task.database])[:32], 16)
        exact = hash((prompt, *(message["content"] for message in chat)))
        return cls(
            task.id, task.split, task.group, exact, prompt, task.fingerprint, question, hash(tuple(systems))
        )


@dataclass(frozen=True, slots=True)
class Place:
    id: str
    split: str
    replaces: int | None = None  # the position of an earlier task


def numbered(ids: Sequence[str]) -> list[str]:
    """A row with no id has its number from 0."""
    filled = [id or str(number) for number, id in enumerate(ids)]
    _require_distinct(filled)
    return filled


def in_place_of(old: Sequence[Key], new: Sequence[Key], holdout: float) -> list[Place]:
    """For an upload that is the whole suite. A known task keeps its split."""
    subject = _subjects([*old, *new])
    by_subject = {subject(key): key.split for key in old}
    by_id = {key.id: key.split for key in old}
    same = _same_prompts(old, new, {})
    known = [
        old[same[row]].split if row in same else by_subject.get(subject(key)) or by_id.get(key.id)
        for row, key in enumerate(new)
    ]
    splits = _splits(old, new, known, holdout, subject)
    return list(map(Place, numbered([key.id for key in new]), splits))


def appended(old: Sequence[Key], new: Sequence[Key], holdout: float, *, replace: bool) -> list[Place]:
    """A row replaces the task with its prompt. An id says so only with `replace`: ids of tickets and of
    tasks collide by chance."""
    _require_distinct([key.id for key in new if key.id])
    positions = {key.id: position for position, key in enumerate(old)}
    asked = {row: positions[key.id] for row, key in enumerate(new) if replace and key.id in positions}
    same = _same_prompts(old, new, asked)
    known = [old[same[row]].split if row in same else None for row in range(len(new))]
    splits = _splits(old, new, known, holdout, _subjects([*old, *new]))

    numbers = [int(key.id) + 1 for key in [*old, *new] if key.id.isdecimal() and len(key.id) < 18]
    number = max([len(old), *numbers])
    places = []
    for row, (key, split) in enumerate(zip(new, splits, strict=True)):
        if row in same:
            places.append(Place(old[same[row]].id, split, same[row]))
        elif key.id and key.id not in positions:
            places.append(Place(key.id, split))
        else:
            places.append(Place(str(number), split))
            number += 1
    return places


def _same_prompts(old: Sequence[Key], new: Sequence[Key], paired: dict[int, int]) -> dict[int, int]:
    """For rows of `new`, a position in `old`. Of tasks that share a prompt, each row takes its likeliest."""
    paired, taken = dict(paired), set(paired.values())
    likenesses: list[Callable[[Key], Hashable]] = [
        lambda key: (key.prompt, key.id),
        lambda key: key.exact,
        lambda key: key.prompt,
    ]
    for likeness in likenesses:
        waiting: dict[Hashable, list[int]] = defaultdict(list)
        for row in reversed(range(len(new))):
            if row not in paired:
                waiting[likeness(new[row])].append(row)
        for position, key in enumerate(old):
            if position not in taken and (rows := waiting.get(likeness(key))):
                paired[rows.pop()] = position
                taken.add(position)
    return paired


def _subjects(keys: Sequence[Key]) -> Callable[[Key], str]:
    """What a task is about: its question, under any system prompt. Where many tasks put one question to
    their own system messages, those are documents, and count."""
    systems = Counter(key.system for key in keys)
    questions = Counter(key.question for key in keys)
    return lambda key: key.question if systems[key.system] >= questions[key.question] else key.fingerprint


def _splits(
    old: Sequence[Key],
    new: Sequence[Key],
    known: Sequence[str | None],
    holdout: float,
    subject: Callable[[Key], str],
) -> list[str]:
    """A row's own, or else that of its known task, or else its group's, or else a draw."""
    settled = [key.split or split for key, split in zip(new, known, strict=True)]
    by_group = {key.group: split for key, split in zip(new, settled, strict=True) if key.group and split}
    by_group |= {key.group: key.split for key in old if key.group and key.split}

    def drawn(key: Key) -> str:
        return "holdout" if in_share(key.group or subject(key), holdout) else "train"

    return [
        split or by_group.get(key.group or "") or drawn(key) for key, split in zip(new, settled, strict=True)
    ]


def _tidy(text: str) -> str:
    return unicodedata.normalize("NFC", text).replace("\r\n", "\n").strip()


def _require_distinct(ids: Sequence[str]) -> None:
    if twice := [id for id, count in Counter(ids).items() if count > 1]:
        raise Invalid(f"The id {twice[0]!r} belongs to more than one row.")
