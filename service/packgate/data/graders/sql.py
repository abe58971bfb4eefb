"""The output is a query that gives the same rows as the reference."""

import re
import sqlite3
from functools import lru_cache
from pathlib import Path

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders import fences
from packgate.data.graders.grade import REFERENCE_CPU_SECONDS, Grade, allowance, right_if
from packgate.data.tasks import FENCE, Assets, Task

SUFFIXES = (".sqlite", ".sqlite3", ".db")
_OPENING = r"(SELECT\b|WITH\s+(RECURSIVE\b|\S+\s*(\(|AS\b))|VALUES\s*\()"
_STATEMENT = r"\s*(--|/\*|(SELECT|WITH|VALUES|INSERT|UPDATE|DELETE|DROP|CREATE|ALTER|ATTACH|PRAGMA)\b)"
_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"[^"]*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.S)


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
    outcome = _run("sql_schema", path)
    if outcome.reason:
        raise Invalid(f"its database cannot be read: {outcome.detail}")
    return str(outcome.value)


def check(task: Task, assets: Assets) -> None:
    if not task.reference:
        raise Invalid("the sql grader needs a `reference` query.")
    outcome = _run("sql_plan", database(task.database, assets), query=_query(task, task.reference))
    if outcome.reason:
        raise Invalid(f"the reference query fails: {outcome.detail}")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    if not (query := _query(task, answer.text)):
        return Grade("no code found")
    path, reference = database(task.database, assets), _query(task, task.reference or "")
    match = "ordered" if task.match == "multiset" and _is_ordered(reference) else task.match
    expected = _run("sql_result", path, REFERENCE_CPU_SECONDS, query=reference, match=match)
    if expected.reason:
        raise Invalid(f"The reference query of task {task.id} fails: {expected.detail}")
    found = _run("sql_result", path, allowance(expected), query=query, match=match)
    if found.reason:
        return Grade(found.reason, found.detail)
    return right_if(found.value == expected.value, "Its rows differ from the reference's.")


def _run(program: str, path: Path, seconds: int = sandbox.CPU_SECONDS, **args: str) -> sandbox.Outcome:
    path = path.resolve()
    return sandbox.run(program, cpu_seconds=seconds, readable=[path], database=str(path), **args)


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
    return _first_statement(re.split(r"\n\n(?=[A-Z][a-z]+ [a-z]+ [a-z]+)", text)[0])


def _first_statement(text: str) -> str:
    for semicolon in re.finditer(";", text := text.replace("\0", "")):
        if sqlite3.complete_statement(text[: semicolon.end()]):
            return text[: semicolon.end()].strip()
    return text.strip()


def _is_ordered(query: str) -> bool:
    """Whether the query itself, and not only a subquery or window, has ORDER BY."""
    outer = _QUOTED_OR_COMMENT.sub(" ", query)
    while (flatter := re.sub(r"\([^()]*\)", " ", outer)) != outer:
        outer = flatter
    return bool(re.search(r"\bORDER\s+BY\b", outer, re.I))
