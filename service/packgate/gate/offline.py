"""Grading and comparing files, with no server."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from packgate.core.errors import Invalid, describe
from packgate.data import graders, taskfile
from packgate.data.answers import Answer
from packgate.data.graders import sql
from packgate.data.readers import read_rows
from packgate.data.tasks import Assets, Cell, Label, Text, ToolCall
from packgate.schemas.suites import ReadOptions


class _Row(BaseModel):
    id: Label


class _Output(_Row):
    output: Text = ""  # an empty cell is an empty answer
    tool_calls: Annotated[list[ToolCall], Cell] = []
    finish_reason: str | None = None


class _Score(_Row):
    passed: Annotated[bool, BeforeValidator(lambda value: value.strip() if isinstance(value, str) else value)]
    group: Label | None = None


Row = TypeVar("Row", bound=_Row)


def grade(
    suite: Path,
    outputs: Path,
    grader: str,
    columns: dict[str, str],
    databases: list[Path],
    script: Path | None,
) -> dict[str, Any]:
    named = {sql.database_name(path.name): path for path in databases}
    assets = Assets(named, script.read_text("utf-8-sig") if script else None)
    graders.named(grader)  # an unknown name is no fault of the suite's file
    try:
        with suite.open("rb") as file:
            read = taskfile.read_tasks(file, grader, assets, ReadOptions(columns=columns))
    except Invalid as error:
        raise Invalid(f"{suite}: {error}") from error
    tasks = {task.id: task for task in read}
    answers = _read(outputs, _Output, "output", "tool_calls")
    if unknown := [id for id in answers if id not in tasks]:
        raise Invalid(f"{outputs}: the suite has no task with the id {unknown[0]!r}.")

    def one(answer: _Output) -> dict[str, Any]:
        task = tasks[answer.id]
        text = Answer(answer.output, tool_calls=tuple(answer.tool_calls)).text
        graded = graders.grade(grader, task, text, assets, cut_off=answer.finish_reason == "length")
        result = {"id": answer.id, "passed": graded.passed, **asdict(graded)}
        # `compare` counts a group as one piece of evidence.
        return result | {"group": task.group} if task.group else result

    results = list(graders.pool.map(one, answers.values()))
    return {
        "passed": sum(result["passed"] for result in results),
        "total": len(results),
        "unanswered": len(tasks.keys() - answers.keys()),
        "results": results,
    }


def compare(production: Path, candidate: Path, margin: float) -> dict[str, Any]:
    from packgate.checks import stats  # SciPy takes a while to import

    before = _read(production, _Score, "passed")
    after = _read(candidate, _Score, "passed")
    groups: dict[tuple[str, str], list[float]] = {}
    for id in before.keys() & after.keys():
        group = before[id].group or after[id].group
        difference = after[id].passed - before[id].passed
        groups.setdefault(("group", group) if group else ("task", id), []).append(difference)
    if not groups:
        raise Invalid("The two files have no id in common.")
    comparison = stats.compare(list(groups.values()), margin)
    return asdict(comparison) | {"left_out": len(before.keys() ^ after.keys())}


def _read(path: Path, shape: type[Row], *needed: str) -> dict[str, Row]:
    """By id. Some row has one of the `needed` fields."""
    found: dict[str, Row] = {}
    try:
        with path.open("rb") as file:
            rows = _without_totals(read_rows(file, shape.model_fields))
        if not any(row.keys() & needed for row in rows):
            raise Invalid(f"No row has the field {needed[0]!r}.")
        for row in map(shape.model_validate, rows):
            if row.id in found:
                raise Invalid(f"Row {len(found) + 1}: the id {row.id!r} belongs to more than one row.")
            found[row.id] = row
    except ValidationError as error:
        raise Invalid(f"{path}: Row {len(found) + 1}: {describe(error.errors())}.") from error
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from error
    return found


def _without_totals(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """What `grade` gives is one object, with its rows under `results`."""
    results = rows[0].get("results") if len(rows) == 1 and "id" not in rows[0] else None
    return results if isinstance(results, list) and all(isinstance(row, dict) for row in results) else rows
