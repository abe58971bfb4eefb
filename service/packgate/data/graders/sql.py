"""The output is a query that gives the same rows as the reference."""

import re
import sqlite3
from functools import lru_cache
from pathlib import Path
from typing import Any

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer, references
from packgate.data.graders import fences
from packgate.data.graders.grade import REFERENCE_CPU_SECONDS, Grade, allowance, right_if
from packgate.data.tasks import FENCE, Assets, Task

SUFFIXES = (".sqlite", ".sqlite3", ".db")
_OPENING = r"(SELECT\b|WITH\s+(RECURSIVE\b|\S+\s*(\(|AS\b))|VALUES\s*\()"
_STATEMENT = r"\s*(--|/\*|(SELECT|WITH|VALUES|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|ATTACH|PRAGMA)\b)"
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|/\*.*?\*/""", re.S)
_PROSE = re.compile(
    r"\n\n(?=[A-Z][a-z]+ [a-z]+ [a-z]+)|\n(?=(?:This|The|It|Here) [a-z]|(?:Note|Explanation):)"
)
_WRITING = re.compile(r"\s*(?:INSERT\s+INTO|UPDATE\s+\S+\s+SET|DELETE\s+FROM|(?:DROP|ALTER)\s+TABLE)\b", re.I)
_DIFFERENT = "Its rows differ from the reference's."


def database_name(filename: str) -> str:
    name = Path(filename)
    return (name.stem if name.suffix.lower() in SUFFIXES else name.name).lower()


def database(name: str | None, assets: Assets) -> Path:
    """A suite with one database need not name it."""
    if name is None and len(assets.databases) == 1:
        return next(iter(assets.databases.values()))
    if database_name(name or "") not in assets.databases:
        given = ", ".join(assets.databases) or "none"
        raise Invalid(f"its `database` is {name!r}, and the databases given are: {given}.")
    return assets.databases[database_name(name or "")]


@lru_cache(maxsize=256)
def schema(path: Path) -> str:
    outcome = _run("sql.schema", path)
    if outcome.reason:
        raise Invalid(f"its database cannot be read: {outcome.detail}")
    return str(outcome.value)


def check(task: Task, assets: Assets) -> None:
    if not task.reference:
        raise Invalid("the sql grader needs a `reference` query.")
    for reference in references(task):
        outcome = _run("sql.plan", database(task.database, assets), query=_query(task, reference.text))
        if outcome.reason:
            raise Invalid(f"the reference query fails: {outcome.detail}")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    query = _query(task, answer.text)
    if not query:
        return Grade("no code found")
    path = database(task.database, assets)
    result = Grade("wrong answer")
    for reference in references(task):
        result = _compare(task, path, query, _query(task, reference.text))
        if result.passed:
            break
    return result


def _compare(task: Task, path: Path, query: str, reference: str) -> Grade:
    outer = _outer_query(reference)
    ordered = bool(re.search(r"\bORDER\s+BY\b", outer, re.I))
    match = "ordered" if ordered else "multiset"
    if task.match == "set":
        match = "set"
    expected = _run("sql.summary", path, REFERENCE_CPU_SECONDS, query=reference, match=match)
    if expected.reason:
        raise Invalid(f"The reference query of task {task.id} fails: {expected.detail}")
    found = _run("sql.summary", path, allowance(expected), query=query, match=match)
    if found.reason:
        return Grade(found.reason, found.detail)
    if found.value["hash"] == expected.value["hash"]:
        return Grade()
    # `set` is BIRD's comparison, which allows nothing more.
    if match == "set" or any(found.value[size] != expected.value[size] for size in ("rows", "columns")):
        return Grade("wrong answer", _DIFFERENT)
    unlimited, offset = _without_limit(reference, outer) if ordered else (reference, "0")
    closer = _run(
        "sql.equivalent",
        path,
        REFERENCE_CPU_SECONDS,
        query=query,
        reference=unlimited,
        ordered=ordered,
        offset=offset,
        any_column_order=task.match == "spider",
    )
    return Grade(closer.reason, closer.detail) if closer.reason else right_if(closer.value, _DIFFERENT)


def _run(program: str, path: Path, seconds: int = sandbox.CPU_SECONDS, **args: Any) -> sandbox.Outcome:
    path = path.resolve()
    outcome = sandbox.run(program, cpu_seconds=seconds, readable=[path], database=str(path), **args)
    if outcome.reason == "unreadable":
        raise OSError(f"The database {path.name} cannot be read: {outcome.detail}")
    return outcome


def _query(task: Task, output: str) -> str:
    """The first statement of the answer's code, or "" if it has none."""
    written = task.start if task.open_code is None else task.open_code
    head = output.partition(FENCE)[0]
    continued = [written + head] if task.start and fences.unfenced(output) is not None else []
    if written.strip() and head.lstrip().startswith(written.strip()):
        continued = [head]
    for text in [*continued, *reversed(fences.blocks(output, {"sql", "sqlite"}))]:
        if re.match(_STATEMENT, text, re.I):
            return _first_statement(text)
    # Among prose, "select" in lower case counts only at the start of a line.
    found = re.search(rf"(?i:^[ \t]*{_OPENING})|\b{_OPENING}", output, re.M)
    if not found:
        return _first_statement(head) if re.match(_STATEMENT, head) else ""
    text = output[found.start() :].partition(FENCE)[0]
    if output[: found.start()].endswith("`"):
        text = text.partition("`")[0]
    return _first_statement(_PROSE.split(text)[0])


def _first_statement(text: str) -> str:
    text = text.replace("\0", "")
    for semicolon in re.finditer(";", text):
        if sqlite3.complete_statement(text[: semicolon.end()]):
            # A change to the database that follows is kept, so that the answer fails.
            return text if _WRITING.match(text, semicolon.end()) else text[: semicolon.end()].strip()
    return text.strip()


def _outer_query(query: str) -> str:
    """With its strings, comments and all that is in brackets blotted out, and the rest in its place."""

    def blot(found: re.Match[str]) -> str:
        is_comment = found[0].startswith(("--", "/*"))
        return (" " if is_comment else "?") * len(found[0])

    outer = _QUOTED_OR_COMMENT.sub(blot, query)
    count = 1
    while count:
        outer, count = re.subn(r"\([^()]*\)", blot, outer)
    return outer


def _without_limit(query: str, outer: str) -> tuple[str, str]:
    """The query up to its LIMIT, and the expression for how many rows that skips."""
    end = len(outer.rstrip().rstrip(";").rstrip())
    limit = re.search(r"\bLIMIT\b(?:(.*),.*|.*\bOFFSET\b(.*)|.*)", outer[:end], re.I | re.S)
    if limit is None:
        return query[:end], "0"
    offset = query[limit.start(limit.lastindex) : limit.end(limit.lastindex)] if limit.lastindex else "0"
    return query[: limit.start()], offset
