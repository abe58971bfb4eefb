"""A file of tasks, read and checked a row at a time, with an account of how it was read."""

from collections import Counter
from collections.abc import Iterator
from typing import BinaryIO

from pydantic import ValidationError

from packgate.core.errors import Invalid, describe
from packgate.data import benchmarks, evals, formats, graders, preview, versions
from packgate.data.columns import Columns, refuse_misspelt
from packgate.data.readers import Row
from packgate.data.tasks import FORMAT, Assets, Task, as_text, unpacked
from packgate.schemas.responses.data import Reading
from packgate.schemas.suites import ReadOptions

DEFAULT_GRADER = "text"
# For these a list in place of the reference is the answers that pass. For others it is the answer.
_TAKE_SEVERAL = {"text", "exact", "choice", "number"}
_NO_GROUP = {"nan", "null", "none", "n/a", "#n/a"}
_SHEET_ERRORS = {"#N/A", "#DIV/0!", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#ERROR!"}


class TaskFile:
    def __init__(
        self, file: BinaryIO, assets: Assets, given: ReadOptions, remembered: ReadOptions | None = None
    ) -> None:
        remembered = remembered or ReadOptions()
        self.columns = Columns(file, given, remembered)
        self._assets = assets
        self._system = given.system or remembered.system
        defaults = {"judge": given.judge or remembered.judge, "rubric": given.rubric or remembered.rubric}
        self._defaults = {name: value for name, value in defaults.items() if value}
        self._shapes: Counter[str] = Counter()
        self._notes: Counter[str] = Counter()
        self._unused: dict[str, None] = {}

    def likely_grader(self) -> str:
        """What the first row's fields call for."""
        task = next(self.tasks(None))
        shape = next(iter(self._shapes))
        if task.assertions:
            return "assert"
        if task.calls or task.chat[-1].get("tool_calls") or task.fields or task.json_schema is not None:
            return "json"
        if task.tests:
            return "python"
        if task.cases:
            return "stdio"
        if task.choices:
            return "choice"
        if shape in ("Spider", "BIRD"):
            return "sql"
        is_gsm8k = shape == "question and answer" and "\n#### " in (task.reference or "")
        return "number" if is_gsm8k else DEFAULT_GRADER

    def tasks(self, grader: str | None) -> Iterator[Task]:
        """With no grader, the rows are a dataset's. A task that names no id has the id ""."""
        for tally in (self._shapes, self._notes, self._unused):
            tally.clear()
        checker = graders.named(grader) if grader else None
        for number, row in enumerate(self.columns.rows, 1):
            try:
                task = self._task(row, grader)
                yield _gradable(task, checker, self._assets) if checker else task
            except Invalid as error:
                raise Invalid(f"Row {number}: {error}") from error

    def reading(self, first: Task) -> Reading:
        """Once all tasks are read."""
        unused = [*self._unused, *sorted(self.columns.set_aside)]
        return Reading(
            format=self.columns.rows.format,
            shapes=dict(self._shapes),
            unused_columns=unused[:100],
            notes=[f"{note} ({count:,} of the rows)" for note, count in self._notes.items()],
            first=preview.of(first),
        )

    def _task(self, given: Row, grader: str | None) -> Task:
        mapped = self._defaults | self.columns.mapped(given)
        try:
            row, shape = self._converted(mapped, grader)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            raise Invalid(f"it looks like a known shape of row, but a field is wrong: {error!r}") from error
        self._shapes[shape] += 1
        self._read_values(row, grader, shape)
        try:
            # A script may give any meaning to columns such as `choices`.
            task = Task.from_row(row if grader == "script" else row | {FORMAT: 2})
        except ValidationError as error:
            raise Invalid(
                f"{describe(error.errors())}. Its fields are {', '.join(row)}.{_hint(row)}"
            ) from error
        unused = [name for name in task.columns if name not in self.columns.placeholders]
        refuse_misspelt(unused, {*mapped, *row, *self.columns.mapping})
        if grader != "script":
            self._unused |= dict.fromkeys(unused)
        if task.assertions and grader not in (None, "assert", "script"):
            raise Invalid(f"it has conditions, which only the assert grader checks, and not {grader}.")
        return task

    def _converted(self, given: Row, grader: str | None) -> tuple[Row, str]:
        row, shape = benchmarks.as_task_row(given, self._assets)
        if not shape and not (grader == "script" and "prompt" in row):
            row, shape = evals.as_task_row(row)
        shape = shape or formats.shape_of(row)
        row = formats.as_task_row(row, is_table=self.columns.rows.is_table)
        row = formats.with_system(row, self._system)
        chat = formats.as_chat(row)
        if self._system and chat and chat[0]["content"] != self._system:
            self._notes["A row's own system message is kept, in place of the given one"] += 1
        if self.columns.template and chat:
            # As a chat it is not set into the template again, should it be downloaded and sent back.
            row.pop("prompt", None)
            row["messages"] = chat
        return row, shape

    def _read_values(self, row: Row, grader: str | None, shape: str) -> None:
        is_table = self.columns.rows.is_table
        if as_text(row.get("group", "")).strip().lower() in _NO_GROUP:
            del row["group"]
        cell = row.get("reference")
        if is_table and isinstance(cell, str) and cell.strip() in _SHEET_ERRORS:
            raise Invalid(f"its reference is the spreadsheet's error {cell.strip()}.")
        if grader == "script":
            return
        for name in row.keys() & {"accepted", "choices"}:
            row[name] = evals.listed_texts(row[name]) or unpacked(row[name])
        if self.columns.mapping.get("accepted") and isinstance(row.get("accepted"), str):
            row["accepted"] = [row["accepted"]]
        is_question = shape == "question and answer" and grader is None
        if grader in _TAKE_SEVERAL or shape == "OpenAI evals" or is_question:
            self._read_answers(row, grader)

    def _read_answers(self, row: Row, grader: str | None) -> None:
        answers = row.get("reference")
        if self.columns.rows.is_table and (listed := evals.listed_texts(answers)):
            if grader == "exact":
                self._notes["A reference that looks like a list is the exact text to answer"] += 1
            else:
                answers = listed
        elif answers is None and isinstance(row.get("accepted"), list) and row["accepted"]:
            row["reference"], *row["accepted"] = row["accepted"]
        if answers == []:
            del row["reference"]
        elif isinstance(answers, list) and (grader == "number" or evals.listed_texts(answers)):
            row["reference"], row["accepted"] = answers[0], [*answers[1:], *row.get("accepted", [])]
            self._notes["A list is read as several right answers, of which any passes"] += 1


def read_tasks(
    file: BinaryIO, grader: str | None, assets: Assets, options: ReadOptions | None = None
) -> list[Task]:
    """All of a file's tasks, with the ids that a new suite would give them."""
    tasks = list(TaskFile(file, assets, options or ReadOptions()).tasks(grader))
    ids = versions.numbered([task.id for task in tasks])
    return [task.model_copy(update={"id": id}) for task, id in zip(tasks, ids, strict=True)]


def _gradable(task: Task, grader: graders.Grader, assets: Assets) -> Task:
    asked = [message.content for message in task.messages if message.role == "user"]
    if task.messages and not any(text.strip() for text in asked):
        raise Invalid("`messages` has no user message with any text.")
    try:
        if not (task.messages and task.chat[-1].get("tool_calls")):
            grader.check(task, assets)
            return task
    except Invalid:
        if task.reference or not task.start or task.open_code is not None:
            raise
    # A whole chat, whose last message is what the grader lacks, and not the start of an answer.
    try:
        answered = task.answered()
    except ValidationError as error:
        raise Invalid(f"{describe(error.errors())}.") from error
    grader.check(answered, assets)
    return answered


def _hint(row: Row) -> str:
    if not row.keys() & {"prompt", "messages"}:
        return " Map a column, as in prompt=question."
    for name in ("accepted", "choices", "assert"):
        if not isinstance(unpacked(row.get(name, [])), list):
            return f" `{name}` is a JSON list. If the column means something else, map it to nothing: {name}="
    return ""
