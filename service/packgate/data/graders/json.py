"""The output holds JSON that fits a `schema`, has given `fields` or equals a reference, or it makes calls."""

import json
from typing import Any

from packgate.core.errors import Invalid
from packgate.data.answers import Answer, references
from packgate.data.graders import calls, toolcalls, values
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assets, Task

_NO_JSON = Grade("no code found", "It has no JSON object or array.")


def check(task: Task, assets: Assets) -> None:
    if task.json_schema is not None:
        values.check_schema(task.json_schema)
    elif not (task.fields or task.calls or _has_json_references(task)):
        raise Invalid(
            "the json grader needs a `schema`, `fields`, `tool_calls` or a JSON `reference`. "
            "Where some answers are calls and others are words, use the text grader."
        )


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    if task.json_schema is None and not task.fields:
        if task.calls:
            return calls.compare(task, answer, task.calls)
        grades = [_against(task, answer, reference) for reference in references(task)]
        return Grade() if any(one.passed for one in grades) else grades[0]
    offered = values.offered(task.start + answer.text)
    if not offered:
        return _NO_JSON
    for value in offered:
        if task.json_schema is not None:
            fitting = values.fits(task, task.json_schema, value)
            if not fitting.passed:
                return fitting
        if task.fields and not _has(value, task.fields):
            return right_if(False, f"It lacks the fields {json.dumps(task.fields)}.")
    if task.calls:
        return calls.compare(task, answer, task.calls)
    # The value that was checked may be a call. Any further one is unwanted.
    allowed = 1 if values.first(answer.content) is None else 0
    return right_if(len(answer.tool_calls) <= allowed, "It also calls a tool.")


def _has_json_references(task: Task) -> bool:
    found = references(task)
    return bool(found) and all(one.tool_calls or values.first(one.text) is not None for one in found)


def _against(task: Task, answer: Answer, reference: Answer) -> Grade:
    if reference.tool_calls:
        return calls.compare(task, answer, reference.tool_calls)
    if answer.tool_calls:
        expected = toolcalls.read_untagged(reference.text)
        return calls.compare(task, answer, expected) if expected else right_if(False, "It calls a tool.")
    offered = values.offered(task.start + answer.text)
    if not offered:
        return _NO_JSON
    return right_if(values.equal(offered, values.offered(reference.text)))


def _has(value: Any, fields: Any) -> bool:
    if not isinstance(fields, dict):
        return values.equal(value, fields)
    return isinstance(value, dict) and all(
        name in value and _has(value[name], fields[name]) for name in fields
    )
