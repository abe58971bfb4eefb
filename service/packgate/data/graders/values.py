"""Find JSON in an answer, and check it against a value or a schema."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.graders import fences
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Task

# Brackets in prose, such as [1] and [NOTE], open no array.
_OPENING = re.compile(r"""\{\s*(?:["'}]|\w+:\s)|^[ \t]*\[(?![A-Z])|\[\s*["{]|\[[-\d.,\s]*\]\W*\Z""", re.M)


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")


_DECODER = json.JSONDecoder(parse_constant=_refuse)


def whole(text: str) -> Any:
    """Raises ValueError unless all of the text is JSON."""
    try:
        return _DECODER.decode(text)
    except RecursionError as error:
        raise ValueError("nested too deeply") from error


def each(text: str) -> Iterator[Any]:
    """The objects and arrays. A broken one raises ValueError, since what lies inside it is not an answer."""
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, opening.end() - len(opening[0].lstrip()))
        except RecursionError as error:
            raise ValueError("nested too deeply") from error
        yield value


def first(text: str) -> Any:
    """The first object or array, fenced ones before others, or None."""
    for candidate in [*fences.blocks(text, {"json"}), text]:
        with suppress(ValueError, StopIteration):
            return next(each(candidate))
    return None


def offered(text: str) -> list[Any]:
    """The first, and each object with its keys. All must be right, or a model could give every answer."""
    value = first(text)
    if not isinstance(value, dict):
        return [] if value is None else [value]
    found = [value]
    for candidate in fences.blocks(text, {"json"}) or [text]:
        with suppress(ValueError):
            for other in each(candidate):
                if isinstance(other, dict) and other.keys() == value.keys() and other not in found:
                    found.append(other)
    return found


def equal(value: Any, expected: Any) -> bool:
    """Equality as JSON has it: 1 equals 1.0, and not true."""
    if isinstance(value, dict) and isinstance(expected, dict):
        return value.keys() == expected.keys() and all(equal(value[key], expected[key]) for key in value)
    if isinstance(value, list) and isinstance(expected, list):
        return len(value) == len(expected) and all(map(equal, value, expected))
    return bool(value == expected) and isinstance(value, bool) == isinstance(expected, bool)


def check_schema(schema: dict[str, Any]) -> None:
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise Invalid(f"`schema` is not a JSON Schema: {error.message}") from error


def fits(task: Task, schema: dict[str, Any], value: Any) -> Grade:
    if '"pattern' in json.dumps(schema):
        outcome = sandbox.run("patterns.validate", schema=schema, value=value)
        if outcome.reason:
            return Grade(outcome.reason, outcome.detail)
        found = outcome.value
    else:
        from packgate.data.sandbox import patterns

        found = patterns.validate(schema, value)
    if "unresolved" in found:
        raise Invalid(f"The schema of task {task.id} refers to {found['unresolved']!r}, which is not in it.")
    return right_if(not found, found.get("problem", ""))
