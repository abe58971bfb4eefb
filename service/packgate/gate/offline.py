"""Grading and comparing files, with no server."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, ValidationError

from packgate.core.errors import Invalid, describe
from packgate.data import graders, taskfile
from packgate.data.graders import sql
from packgate.data.readers import read_rows
from packgate.data.tasks import Assets, Label, Text


class _Row(BaseModel):
    id: Label


class _Output(_Row):
    output: Text = ""  # an empty cell is an empty answer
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
    chosen = graders.named(grader)
    try:
        with suite.open("rb") as file:
            read = taskfile.read_tasks(file, chosen, assets, columns=columns)
        tasks = {task.id: task for task in taskfile.next_version([], read, 0, append=False)}
    except Invalid as error:
        raise Invalid(f"{suite}: {error}") from error
    answers = _read(outputs, _Output, "output")
    if unknown := [answer.id for answer in answers if answer.id not in tasks]:
        raise Invalid(f"{outputs}: the suite has no task with the id {unknown[0]!r}.")

    def one(answer: _Output) -> dict[str, Any]:
        cut_off = answer.finish_reason == "length"
        graded = graders.grade(grader, tasks[answer.id], answer.output, assets, cut_off=cut_off)
        return {"id": answer.id, "passed": graded.passed, **asdict(graded)}

    results = list(graders.pool.map(one, answers))
    return {
        "passed": sum(result["passed"] for result in results),
        "total": len(results),
        "unanswered": len(tasks.keys() - {answer.id for answer in answers}),
        "results": results,
    }


def compare(production: Path, candidate: Path, margin: float) -> dict[str, Any]:
    from packgate.gate import stats  # SciPy takes a while to import

    before, after = _by_id(production), _by_id(candidate)
    groups: dict[tuple[str, str], list[float]] = {}
    for id in before.keys() & after.keys():
        group = before[id].group or after[id].group
        groups.setdefault(("group", group) if group else ("task", id), []).append(
            after[id].passed - before[id].passed
        )
    if not groups:
        raise Invalid("The two files have no id in common.")
    return asdict(stats.compare(list(groups.values()), margin)) | {
        "left_out": len(before.keys() ^ after.keys())
    }


def _by_id(path: Path) -> dict[str, _Score]:
    scores: dict[str, _Score] = {}
    for score in _read(path, _Score, "passed"):
        if scores.setdefault(score.id, score) is not score:
            raise Invalid(f"{path}: the id {score.id!r} belongs to more than one row.")
    return scores


def _read(path: Path, shape: type[Row], needed: str) -> list[Row]:
    checked = []
    try:
        with path.open("rb") as file:
            rows = read_rows(file, shape.model_fields)
        if not any(needed in row for row in rows):
            raise Invalid(f"No row has the field {needed!r}.")
        for row in rows:
            checked.append(shape.model_validate(row))
    except ValidationError as error:
        raise Invalid(f"{path}: Row {len(checked) + 1}: {describe(error.errors())}.") from error
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from error
    return checked
