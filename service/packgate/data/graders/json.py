"""The output holds JSON that fits a `schema`, has given `fields`, or makes a `tool_call`."""

import json
import re
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator, SchemaError
from jsonschema.exceptions import best_match
from jsonschema.validators import validator_for
from referencing import Registry
from referencing.exceptions import Unresolvable

from packgate.core.errors import Invalid
from packgate.data.answers import Answer
from packgate.data.graders import fences
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assets, Task, ToolCall


def check(task: Task, assets: Assets) -> None:
    if task.json_schema is not None:
        try:
            validator_for(task.json_schema, Draft202012Validator).check_schema(task.json_schema)
        except SchemaError as error:
            raise Invalid(f"`schema` is not a JSON Schema: {error.message}") from error
    elif not (task.fields or task.tool_call or _value(task.reference or "") is not None):
        raise Invalid("the json grader needs a `schema`, `fields`, a `tool_call` or a JSON `reference`.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    if (value := _value(task.start + answer.text)) is None:
        return Grade("no code found", "It has no JSON object or array.")
    if task.json_schema is not None and (problem := _schema_problem(task, task.json_schema, value)):
        return right_if(False, problem)
    if task.fields and not _has(value, task.fields):
        return right_if(False, f"It lacks the fields {json.dumps(task.fields)}.")
    if task.tool_call and not _calls(value, task.tool_call):
        return right_if(False, f"The expected call is {task.tool_call.model_dump_json()}.")
    if task.json_schema is None and not task.fields and not task.tool_call:
        return right_if(_equal(value, _value(task.reference or "")))
    return Grade()


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


def _value(text: str) -> Any:
    """The first object or array. What lies inside a broken one is not an answer."""
    decoder = json.JSONDecoder(parse_constant=_refuse)
    for candidate in [*fences.blocks(text, {"json"}), text]:
        if opening := re.search(r'\{\s*["}]|^\s*\[(?![A-Z])|\[\s*["{]|\[[-\d.,\s]*\]\W*\Z', candidate, re.M):
            with suppress(ValueError, RecursionError):
                return decoder.raw_decode(candidate[opening.start() :].lstrip())[0]
    return None


def _schema_problem(task: Task, schema: dict[str, Any], value: Any) -> str | None:
    # With an empty registry, a $ref is never fetched.
    validator = validator_for(schema, Draft202012Validator)(schema, registry=Registry())
    try:
        problem = best_match(validator.iter_errors(value))
    except Unresolvable as error:
        raise Invalid(f"The schema of task {task.id} refers to {error.ref!r}, which is not in it.") from error
    return f"{problem.json_path}: {problem.message}" if problem else None


def _equal(value: Any, expected: Any) -> bool:
    """Equality as JSON has it: 1 equals 1.0, and not true."""
    return Draft202012Validator({"const": expected}).is_valid(value)


def _has(value: Any, fields: Any) -> bool:
    if not isinstance(fields, dict):
        return _equal(value, fields)
    return isinstance(value, dict) and all(
        name in value and _has(value[name], fields[name]) for name in fields
    )


def _calls(value: Any, expected: ToolCall) -> bool:
    if isinstance(value, dict):
        value = value.get("tool_calls", [value])
    if not (isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict)):
        return False
    call = value[0]["function"] if isinstance(value[0].get("function"), dict) else value[0]
    arguments = call.get("arguments", call.get("parameters", {}))
    arguments = _value(arguments) if isinstance(arguments, str) else arguments
    return call.get("name") == expected.name and _equal(arguments, expected.arguments)
