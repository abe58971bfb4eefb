"""Which rows of all suites and datasets go, and each file without them.

An id names a row in one file only. In every other the row is found by what it says.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from sqlmodel import Session, col, select

from packgate.core.errors import Invalid, NotFound
from packgate.core.hashing import digest
from packgate.critics import loops
from packgate.data import browse, datasets, leaks, stored, suites
from packgate.data.tasks import Task, fingerprint, texts_in
from packgate.maintenance.erase.sought import Phrases, Sought, phrase
from packgate.schemas.responses.data import StoredTask
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Dataset, Gate, Job, LoopVersion, Model, Suite

SHORTEST_TEXT = 4
# A shorter value of a row, such as a label or a number, says nothing apart from its row.
SHORTEST_OWN_TEXT = 8

Row = dict[str, Any]


@dataclass(frozen=True)
class Named:
    kind: Literal["suite", "dataset"]
    name: str
    ids: Sequence[str]
    version: int | None = None


@dataclass(frozen=True)
class Cut:
    rows: list[Row]  # those that go
    file: Path  # the rest
    sha256: str


def find(
    session: Session, store: Store, named: Named | None, texts: Sequence[str], folder: Path
) -> tuple[Sought, dict[str, Cut]]:
    sought = _sought(session, store, named, texts)
    of_suites = dict.fromkeys(session.exec(select(Suite.file).order_by(col(Suite.seq).desc())))
    stats = dict(session.exec(select(Dataset.digest, Dataset.stats)).all())
    curricula = [sha256 for sha256 in stats if "anchor_share" in stats[sha256]]
    uploaded = [*of_suites, *(sha256 for sha256 in stats if sha256 not in [*curricula, *of_suites])]

    lines = _Lines(store)
    for sha256 in uploaded:  # suites come first, since a dataset's row may name a task as its origin
        lines.mark(sha256, sought.is_row)
        sought.fingerprints.update(*map(_fingerprints, lines.marked(sha256)))
    sought.own = _own_phrases(lines, uploaded)
    for sha256 in curricula:  # what production answered to another task may repeat an erased text
        lines.mark(sha256, lambda row: sought.is_row(row) or sought.is_anywhere_in(row.get("reference")))
    for answers, suite in _answered_suites(session):
        if answers in stats:
            lines.mark_ids(answers, {row["id"] for row in lines.marked(suite.file)})

    cuts = {sha256: lines.cut(sha256, folder) for sha256 in lines.numbers if lines.numbers[sha256]}
    sought.digests = {sha256: cut.sha256 for sha256, cut in cuts.items() if sha256 in stats}
    return sought, cuts


def distinct(cuts: dict[str, Cut]) -> list[StoredTask]:
    """One row for each prompt."""
    found: dict[str, StoredTask] = {}
    for cut in cuts.values():
        for task in map(browse.shown, cut.rows):
            found.setdefault(repr(task.messages or task), task)
    return list(found.values())


class _Lines:
    """The lines that go, in each file."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.numbers: dict[str, dict[int, Row]] = defaultdict(dict)
        self._staying: set[int] = set()  # versions share most lines, and each is read once

    def of(self, sha256: str) -> Iterator[tuple[int, bytes]]:
        with self._store.path(sha256).open("rb") as file:
            yield from enumerate(file)

    def mark(self, sha256: str, goes: Callable[[Row], bool]) -> None:
        for number, line in self.of(sha256):
            if hash(line) in self._staying:
                continue
            row = json.loads(line)
            if goes(row):
                self.numbers[sha256][number] = row
            else:
                self._staying.add(hash(line))

    def mark_ids(self, sha256: str, ids: set[str]) -> None:
        rows = ((number, json.loads(line)) for number, line in self.of(sha256))
        self.numbers[sha256] |= {number: row for number, row in rows if row["id"] in ids}

    def marked(self, sha256: str) -> list[Row]:
        return list(self.numbers[sha256].values())

    def unmarked(self, sha256: str) -> Iterator[bytes]:
        return (line for number, line in self.of(sha256) if number not in self.numbers[sha256])

    def cut(self, sha256: str, folder: Path) -> Cut:
        path = folder / sha256
        with path.open("wb") as out:
            out.writelines(self.unmarked(sha256))
        return Cut(self.marked(sha256), path, sha256_of(path))


def _sought(session: Session, store: Store, named: Named | None, texts: Sequence[str]) -> Sought:
    for text in texts:
        if len(phrase(text).strip()) < SHORTEST_TEXT and text.isascii():
            raise Invalid(f"The text {text!r} is too short to tell one row from another.")
    chosen, others = _chats(session, store, named) if named else ([], [])
    # `within` yields these keys, none of which may be empty.
    questions = leaks.Holdout(others, {str(number): chat for number, chat in enumerate(chosen)})
    tables = (Model, Suite, Dataset, LoopVersion)
    names = {name for table in tables for name in session.exec(select(table.name).distinct())}
    return Sought(Phrases(map(phrase, texts)), questions, set(map(digest, chosen)), names=names)


def _chats(session: Session, store: Store, named: Named) -> tuple[list[leaks.Chat], Iterable[leaks.Chat]]:
    """Of the named rows, and of the others in their file, which show what is only boilerplate."""
    if named.kind == "suite":
        path = store.path(suites.get(session, named.name, named.version).file)
    else:
        dataset = datasets.get(session, named.name)
        datasets.require_prompts(dataset)
        path = store.path(dataset.digest)
    ids = set(named.ids)
    chosen = [task for task in stored.each_task(path) if task.id in ids]
    if missing := ids - {task.id for task in chosen}:
        hint = " If an earlier version has it, name that version." if named.kind == "suite" else ""
        raise NotFound(f"The {named.kind} {named.name!r} has no row with the id {min(missing)!r}.{hint}")
    others = (task.chat for task in stored.each_task(path) if task.id not in ids)
    return [task.chat for task in chosen], others


def _fingerprints(row: Row) -> set[str]:
    """As a task, and as an example whose answer is its last assistant turn."""
    if not row.keys() & {"prompt", "messages"}:
        return set()
    chat = Task.from_row(row).chat
    last_turns = [turn for turn, message in enumerate(chat) if message["role"] == "assistant"][-1:]
    return {fingerprint(chat[:end]) for end in [len(chat), *last_turns]}


def _own_phrases(lines: _Lines, files: Sequence[str]) -> Phrases:
    """A label or a system prompt that a remaining row has too is not the erased rows' own."""
    rows = (row | {"id": None} for sha256 in files for row in lines.marked(sha256))
    own = {phrase(text) for text in texts_in(list(rows)) if len(text) >= SHORTEST_OWN_TEXT}
    candidates, read = Phrases(own), set()
    for sha256 in files if own else ():
        for line in lines.unmarked(sha256):
            if hash(line) not in read:
                read.add(hash(line))
                own.difference_update(*map(candidates.within, texts_in(json.loads(line))))
    return Phrases(own)


def _answered_suites(session: Session) -> Iterator[tuple[str | None, Suite]]:
    """Each dataset of a planner's ready answers, with a version whose ids a gate or a job took it to have."""
    for gate in session.exec(select(Gate)).all():
        for check in gate.rules["checks"]:
            if name := check.get("loop"):
                planner = loops.get(session, name, gate.loops[name]).roles["planner"]
                yield planner.get("answers"), suites.get(session, check["suite"], gate.suites[check["suite"]])
    for request in session.exec(select(Job.request).filter_by(kind="rollouts")).all():
        suite = suites.get(session, request["asked"]["suite"], request["pinned"]["suite_version"])
        yield request["pinned"]["loop"]["planner"].get("answers"), suite
