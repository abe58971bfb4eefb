"""What the commands say of an upload: how its file was read, and what it changed."""

from collections.abc import Iterable, Iterator, Sequence

from packgate.schemas.responses.data import (
    Call,
    Changes,
    EditedSuite,
    Preview,
    Reading,
    StoredTask,
    Suite,
    UploadedDataset,
    UploadedSuite,
)

LISTED, SHOWN_CHARACTERS = 20, 600


def account(uploaded: UploadedSuite | UploadedDataset | EditedSuite) -> str:
    if isinstance(uploaded, EditedSuite):
        lines = [task_text(task) for task in uploaded.edited]
    else:
        lines = list(_reading(uploaded.reading))
    if isinstance(uploaded, UploadedSuite):
        lines += _changes(uploaded.changes)
    if isinstance(uploaded, Suite):
        lines.append(
            f"The suite {uploaded.name} has {uploaded.tasks} tasks, {uploaded.holdout} of them held out, "
            f"and the grader {uploaded.grader}. This is its version {uploaded.version}."
        )
    else:
        lines.append(
            f"The dataset {uploaded.name} has {uploaded.rows} rows, and the digest {uploaded.digest}."
        )
    if uploaded.dry_run:
        lines.append("That was a dry run. Nothing is stored.")
    return "\n".join(lines)


def task_text(task: StoredTask) -> str:
    about = ", ".join(filter(None, [task.split, *task.tags]))
    sides = [*(("chosen", text) for text in task.chosen), *(("rejected", text) for text in task.rejected)]
    return "\n".join([f"{task.id} ({about})" if about else task.id, *_labelled([*_preview(task), *sides])])


def _reading(reading: Reading) -> Iterator[str]:
    shapes = ", ".join(f"{shape} ({count})" for shape, count in reading.shapes.items())
    yield f"Read as {reading.format}, with rows of this shape: {shapes}."
    if reading.unused_columns:
        yield f"Unused columns: {_some(reading.unused_columns)}."
    yield from (f"{note}." for note in reading.notes)
    if reading.first:
        yield "The first row, as the model will see it:"
        yield from _labelled(_preview(reading.first))


def _labelled(parts: Iterable[tuple[str, str]]) -> Iterator[str]:
    for label, text in parts:
        cut = text if len(text) <= SHOWN_CHARACTERS else f"{text[:SHOWN_CHARACTERS]} [...]"
        yield f"  {label:10} " + cut.replace("\n", "\n" + " " * 13)


def _preview(task: Preview) -> Iterator[tuple[str, str]]:
    if task.tools:
        yield "tools", ", ".join(task.tools)
    for message in task.messages:
        yield message.role, " ".join(filter(None, [message.content, *map(_call, message.tool_calls)]))
    for answer in [*task.references, *map(_call, task.tool_calls), *task.conditions]:
        yield "expected", answer


def _call(call: Call) -> str:
    arguments = ", ".join(f"{name}={value!r}" for name, value in call.arguments.items())
    return f"{call.name}({arguments})"


def _changes(changes: Changes) -> Iterator[str]:
    if changes.removed:
        yield f"These tasks take the place of the {changes.removed} of the version before."
        return
    yield f"Added: {changes.added}. Replaced: {len(changes.replaced)}. Unchanged: {changes.unchanged}."
    if changes.replaced:
        yield f"The replaced tasks have the ids {_some(changes.replaced)}."
    if changes.new_ids:
        moves = [f"{given} is now {id}" for given, id in changes.new_ids.items()]
        yield (
            f"These ids belong to tasks with other prompts, so their rows got new ones: {_some(moves)}. "
            "To replace tasks by id, use --replace."
        )


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - LISTED} more" if len(names) > LISTED else ""
    return ", ".join(names[:LISTED]) + more
