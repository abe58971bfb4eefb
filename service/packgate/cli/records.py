"""Records and lists in a terminal. They need no Rich, so the commands that only show one start quickly."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from packgate.core.text import printable


def plain(value: Any) -> str:
    if value is None:
        return ""
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def record(fields: Mapping[str, Any]) -> None:
    width = max(map(len, fields))
    for name, value in sorted(fields.items(), key=lambda field: field[0] not in ("id", "name")):
        shown = [file["path"] for file in value] if name in ("files", "adapter") else value
        if shown not in (None, "", [], {}):
            print(f"{name:{width}}  {plain(shown)}")


def listing(rows: Sequence[Mapping[str, Any]], columns: Sequence[str]) -> None:
    """One line to a row however narrow the window, so that an id can be copied or piped."""
    if not rows:
        print("None yet.")
        return
    lines = [columns, *([_cell(name, row[name]) for name in columns] for row in rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def _cell(column: str, value: Any) -> str:
    if value and column.endswith("_at"):
        return str(value)[:19].replace("T", " ")
    return "" if value == {} else " ".join(plain(value).split())


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(one) in "WF" else 1 for one in text)
