"""Programs that run queries, and compare their rows."""

import math
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any

from packgate.data.sandbox.failure import Failed

Row = tuple[Any, ...]
# Rows that may come in any order, and how many of them the result has.
Tie = tuple[list[Row], int]

_LAST_DIGITS = 1e-12


def schema(database: str) -> str:
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
    with _connect(database) as connection:
        return "\n".join(" ".join(row[0].split()) + ";" for row in connection.execute(query))


def plan(database: str, query: str) -> None:
    with _connect(database) as connection:
        connection.execute(f"EXPLAIN {query}")


def summary(database: str, query: str, match: str) -> dict[str, int]:
    """The result's hash and size, so that a large one stays in here."""
    with _connect(database) as connection:
        cursor = connection.execute(query)
        if cursor.description is None:
            raise Failed("no code found", "")
        # As text, since Python's hash of -1 equals that of -2, and its hash of None changes between runs.
        texts = (
            repr([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row])
            for row in cursor
        )
        rows = frozenset(texts) if match == "set" else tuple(texts)
    digest = hash(frozenset(Counter(rows).items())) if match == "multiset" else hash(rows)
    return {"hash": digest, "rows": len(rows), "columns": len(cursor.description)}


def equivalent(
    database: str, query: str, reference: str, ordered: bool, offset: str, any_column_order: bool
) -> bool:
    """Whether two results of one size differ only in the order of ties, or in a float's last digits.

    An `ordered` reference ends with its ORDER BY. What its LIMIT skips is `offset`.
    """
    with _connect(database) as connection:
        found = connection.execute(query).fetchall()
        width = len(found[0])
        if ordered:
            (skipped,) = connection.execute(f"SELECT MAX(0, {offset})").fetchone()
            ties = list(_within(_ties(connection, reference, width), skipped, skipped + len(found)))
        else:
            ties = [(connection.execute(reference).fetchall(), len(found))]
    same = _same_numbers([*found, *(row for rows, _ in ties for row in rows)])
    found = _replaced(found, same)
    ties = [(_replaced(rows, same), count) for rows, count in ties]
    return _fits_rearranged(found, ties, []) if any_column_order else _fits(found, ties, list(range(width)))


def _ties(connection: sqlite3.Connection, reference: str, width: int) -> Iterator[list[Row]]:
    """The reference's rows, in runs that its ORDER BY leaves tied.

    Its ties are sorted up once and down once. A run ends where both have given the same rows.
    """

    def with_ties(direction: str) -> sqlite3.Cursor:
        columns = "".join(f", {number + 1} COLLATE BINARY {direction}" for number in range(width))
        return connection.execute(f"{reference}\n{columns}")

    run: list[Row] = []
    unmatched: Counter[Row] = Counter()
    for up, down in zip(with_ties("ASC"), with_ties("DESC"), strict=True):
        run.append(up)
        for row, change in ((up, 1), (down, -1)):
            unmatched[row] += change
            if not unmatched[row]:
                del unmatched[row]
        if not unmatched:
            yield run
            run = []


def _within(runs: Iterable[list[Row]], start: int, stop: int) -> Iterator[Tie]:
    """A LIMIT that falls inside a run may keep any of its rows."""
    position = 0
    for run in runs:
        count = min(stop, position + len(run)) - max(start, position)
        if count > 0:
            yield run, count
        position += len(run)
        if position >= stop:
            return


def _same_numbers(rows: list[Row]) -> dict[float, float]:
    """For each number that differs from a smaller one only by rounding, that one."""
    numbers = {cell for row in rows for cell in row if isinstance(cell, int | float) and math.isfinite(cell)}
    same: dict[float, float] = {}
    for smaller, larger in pairwise(sorted(numbers)):
        whole = smaller == int(smaller) and larger == int(larger)
        near_zero = _LAST_DIGITS if 0 in (smaller, larger) else 0
        if not whole and math.isclose(smaller, larger, rel_tol=_LAST_DIGITS, abs_tol=near_zero):
            same[larger] = same.get(smaller, smaller)
    return same


def _replaced(rows: list[Row], same: dict[float, float]) -> list[Row]:
    return [tuple(same.get(cell, cell) for cell in row) for row in rows]


def _fits(found: list[Row], ties: list[Tie], columns: list[int]) -> bool:
    """Whether these columns of the result are the reference's first ones."""
    position = 0
    for rows, count in ties:
        part = found[position : position + count]
        given = Counter(tuple(row[column] for column in columns) for row in part)
        if not given <= Counter(row[: len(columns)] for row in rows):
            return False
        position += count
    return position == len(found)


def _fits_rearranged(found: list[Row], ties: list[Tie], columns: list[int]) -> bool:
    """Whether the other columns can follow these in an order that fits."""
    # Of columns with the same values, one is enough to try.
    others = {values: index for index, values in enumerate(zip(*found, strict=True)) if index not in columns}
    return not others or any(
        _fits(found, ties, [*columns, index]) and _fits_rearranged(found, ties, [*columns, index])
        for index in others.values()
    )


@contextmanager
def _connect(database: str) -> Iterator[sqlite3.Connection]:
    try:
        connection = sqlite3.connect(f"{Path(database).as_uri()}?mode=ro&immutable=1", uri=True)
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.set_authorizer(_authorise)
        yield connection
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
            raise Failed("unreadable", str(error)) from error
        raise


def _authorise(action: int, table: str | None, *_: str | None) -> int:
    reading = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
    # SQLite asks this when it sets up a table-valued function. The connection cannot write anyway.
    setting_up = (action, table) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
    return sqlite3.SQLITE_OK if action in reading or setting_up else sqlite3.SQLITE_DENY
