"""A file's own column names: mapped to fields, set into a template, or taken for a slip of the hand."""

import difflib
import re
from collections.abc import Collection
from functools import lru_cache, partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from packgate.core.errors import Invalid
from packgate.data import apart, benchmarks, evals, formats
from packgate.data.readers import Row, Rows
from packgate.data.tasks import Task, as_text
from packgate.schemas.suites import ReadOptions

ROWS_FOR_NAMES = 100  # an empty cell gives its row no such name
FIELDS = [field.alias or name for name, field in Task.model_fields.items()]
KNOWN = {*FIELDS, *benchmarks.COLUMNS, *evals.COLUMNS, *formats.COLUMNS, "system_prompt"}
# A table's header names one of these, or a column that the user has named.
_NEEDED = (
    *("prompt", "messages", "conversations", "instruction", "question", "chosen"),
    *("reference", "completion", "output", "ideal", "task_id", "__expected"),
)
# A row that has one of these is a whole chat, which no template changes.
_CHATS = {"messages", "conversations"}
_PLACEHOLDER = re.compile(r"\{\{([^{}\"\n]+)\}\}")

# Misspelt, these would be lost with no error: a `spilt` column would have holdout tasks trained on.
_GUARDED = (
    "split",
    "group",
    "tags",
    "system",
    "reference",
    "accepted",
    "tools",
    "fields",
    "schema",
    "rubric",
)
_WORDS_OF_THEIR_OWN = {"tool", "field", "scheme"}


class Columns:
    """A file's rows, under the names of fields."""

    def __init__(self, file: BinaryIO, given: ReadOptions, remembered: ReadOptions) -> None:
        """The file must fit what is `given`. What is `remembered` holds for the columns that it has."""
        self.template = given.template or remembered.template
        self.placeholders = _placeholders(self.template)
        mapping, earlier = lowered(given.columns), lowered(remembered.columns)
        if unknown := mapping.keys() - KNOWN - self.placeholders:
            raise Invalid(
                f"columns: {unknown.pop()!r} is no field. Write the field first, as in prompt=question."
            )
        named = [*mapping.values(), *earlier.values(), *sorted(self.placeholders)]
        named = list(filter(None, named))
        self.rows = Rows(file, {*KNOWN, *named}, dict.fromkeys([*named, *_NEEDED]))
        self._missing = self.rows.missing(named)
        for field, column in mapping.items():
            if column in self._missing:
                raise Invalid(f"columns: {field} is to come from {column!r}, and {self._first_has()}.")
        self.mapping = {field: column for field, column in earlier.items() if column not in self._missing}
        self.mapping |= mapping
        self.set_aside: set[str] = set()  # columns whose names the mapping has given to others

    def mapped(self, given: Row) -> Row:
        sources = set(self.mapping.values())
        self.set_aside |= (given.keys() & self.mapping.keys()) - sources
        row = {name: value for name, value in given.items() if name not in self.mapping}
        row = {name: value for name, value in row.items() if name not in sources}
        row |= {field: given[column] for field, column in self.mapping.items() if column in given}
        if self.template and not row.keys() & _CHATS:
            row["prompt"] = self._filled(self.template, given | row)
        return row

    def _filled(self, template: str, values: Row) -> str:
        if absent := (self.placeholders & self._missing) - self.mapping.keys():
            raise Invalid(
                f"the template needs the column {min(absent)!r}, and {self._first_has()}. "
                f"Name it with a map, as in {min(absent)}=COLUMN."
            )
        if not self.placeholders & values.keys():
            raise Invalid(f"it is empty in all of the template's columns: {', '.join(self.placeholders)}.")
        return _PLACEHOLDER.sub(lambda found: as_text(values.get(found[1].strip().lower(), "")), template)

    def _first_has(self) -> str:
        return f"the file has {', '.join(next(iter(self.rows)))}"


def names_in(path: Path) -> list[str]:
    """Of the file's first rows, for a person to map. A table need have no column that is known."""
    return apart.run(partial(_names_in, path), [path])


def _names_in(path: Path) -> list[str]:
    def names(needed: Collection[str]) -> list[str]:
        with path.open("rb") as file:
            rows = islice(Rows(file, (), needed), ROWS_FOR_NAMES)
        return list(dict.fromkeys(name for row in rows for name in row))

    try:
        return names(_NEEDED)
    except Invalid:
        return names(())


def lowered(mapping: dict[str, str]) -> dict[str, str]:
    return {field.strip().lower(): column.strip().lower() for field, column in mapping.items()}


def _placeholders(template: str | None) -> set[str]:
    names = {name.strip().lower() for name in _PLACEHOLDER.findall(template or "")}
    if template and not names:
        raise Invalid("template: it names no column. Write one in double braces, as in {{text}}.")
    return names


def refuse_misspelt(names: Collection[str], present: Collection[str]) -> None:
    for name in names:
        meant = _meant(name)
        if meant and meant not in present:
            raise Invalid(
                f"unknown field {name!r}. Did you mean {meant!r}? Rename it, or map it: {meant}={name} "
                f"uses it, and {meant}= leaves it unused."
            )


@lru_cache(maxsize=1024)
def _meant(name: str) -> str | None:
    name = name.strip().lower()
    if name in KNOWN or name in _WORDS_OF_THEIR_OWN:
        return None
    alike = [field for field in _GUARDED if field[0] == name[:1] and abs(len(field) - len(name)) <= 1]
    return next(iter(difflib.get_close_matches(name, alike, n=1, cutoff=0.8)), None)
