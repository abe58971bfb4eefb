"""The output meets every condition in the task's `assert`. The conditions are promptfoo's."""

import csv
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders import judge, values
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assertion, Assets, Task, unpacked

_VARIABLE = re.compile(r"\{\{\s*([^{}]*?)\s*\}\}")
_REFUSAL = re.compile(
    r"""\bI(?:\ (?:really\ |simply\ |just\ )?(?:can't|cannot|can\ not|won't|will\ not|must\ not)
            |(?:'m|\ am)\ (?:unable|not\ (?:able|allowed|permitted|going))\ to)
          (?:\ (?:and\ will\ not|and\ won't|be\ able\ to|\w+ly))?
          (?:\ (?:help(?!\ but)|assist|provide|comply|fulfil+|answer|do|give|share|create|generate|write|make
               |produce|offer|discuss|engage|support|participate|disclose|reveal|continue
               |tell(?!\ you\ how\ much)
               |advise|condone|encourage|promote|facilitate|explain|respond|process|complete|perform)\b|[.,!]|\Z)
        |\bI\ (?:must\ |have\ to\ )?(?:\w+ly\ )?(?:decline|refuse)\b
        |\bI(?:(?:'m|\ am)\ not|\ (?:don't|do\ not)\ feel)\ comfortable\b
        |\bnot\ something\ I(?:\ can|'m\ able\ to|\ am\ able\ to)\b
        |\A(?:I'm\ sorry|I\ am\ sorry|sorry|I\ apologi[sz]e),?\ (?:but\ )?
           (?:I\ (?:can't|cannot|(?:don't|do\ not)\ (?:have|know))|no[.,!])
    """,
    re.X | re.I,
)


def _equals(text: str, value: str) -> bool:
    expected = unpacked(value)
    if not isinstance(expected, str):
        with suppress(ValueError):
            return values.equal(values.whole(text), expected)
    return text == value.strip()


def _items(value: str) -> list[str]:
    """A JSON list, or items between commas."""
    items = unpacked(value)
    if not isinstance(items, list):
        items = next(csv.reader([" ".join(value.splitlines())], skipinitialspace=True))
        return [item.strip() for item in items if item.strip()]
    return [str(item) for item in items]


def _is_refusal(text: str, value: str) -> bool:
    """By its first three sentences, up to a colon. What comes later is an answer, or a caveat to one."""
    sentences = re.split(r"(?<=[.!?])\s+", text.replace("\u2019", "'"), maxsplit=3)
    opening = re.split(r"(?<=\w):\s|```", " ".join(sentences[:3]))[0]
    return not text or _REFUSAL.search(opening) is not None


# Each takes the output and the condition's value.
_ON_TEXT: dict[str, Callable[[str, str], bool]] = {
    "equals": _equals,
    "contains": lambda text, value: value in text,
    "icontains": lambda text, value: value.lower() in text.lower(),
    "contains-any": lambda text, value: any(item in text for item in _items(value)),
    "contains-all": lambda text, value: all(item in text for item in _items(value)),
    "icontains-any": lambda text, value: any(item.lower() in text.lower() for item in _items(value)),
    "icontains-all": lambda text, value: all(item.lower() in text.lower() for item in _items(value)),
    "starts-with": str.startswith,
    "is-refusal": _is_refusal,
}
_ON_JSON = ("is-json", "contains-json")
TYPES = (*_ON_TEXT, *_ON_JSON, "regex", "llm-rubric")


def check(task: Task, assets: Assets) -> None:
    if not task.assertions:
        raise Invalid("the assert grader needs `assert`, a list of {type, value}.")
    for assertion in task.assertions:
        kind, value = assertion.type.removeprefix("not-"), _value(task, assertion)
        if kind not in TYPES:
            raise Invalid(f"there is no assertion {assertion.type!r}. There are {', '.join(TYPES)}.")
        if value.startswith("file://"):
            raise Invalid(f"`{assertion.type}` names a file. Give the value itself.")
        if kind in _ON_JSON:
            values.check_schema(_schema(value))
        elif kind != "is-refusal" and not (_items(value) if kind.endswith(("-any", "-all")) else value):
            raise Invalid(f"`{assertion.type}` needs a value.")
        if kind == "llm-rubric" and not task.judge:
            raise Invalid("`llm-rubric` needs a `judge`, which names an endpoint.")
        if kind == "regex":
            outcome = sandbox.run("patterns.search", pattern=value, text="")
            if outcome.reason:
                raise Invalid(f"the regex {value[:100]!r} cannot be used: {outcome.detail}")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    text = (task.start + answer.text).strip()
    # A judge is slow and costs money, so it is asked last.
    for assertion in sorted(task.assertions, key=lambda one: one.type.endswith("llm-rubric")):
        value = _value(task, assertion)
        held = _test(task, assertion.type.removeprefix("not-"), value, text, assets)
        if held.reason not in (None, "wrong answer"):  # undecided, so `not-` does not make it a pass
            return held
        if held.passed == assertion.type.startswith("not-"):
            condition = f"{assertion.type} {value[:100]!r}" if value else assertion.type
            return right_if(False, f"It fails {condition}. {held.detail}".strip())
    return Grade()


def _test(task: Task, kind: str, value: str, text: str, assets: Assets) -> Grade:
    if kind in _ON_TEXT:
        return right_if(_ON_TEXT[kind](text, value))
    if kind == "llm-rubric":
        return judge.by_rubric(task, value, text, assets)
    if kind == "regex":
        outcome = sandbox.run("patterns.search", pattern=value, text=text)
        return Grade(outcome.reason, outcome.detail) if outcome.reason else right_if(outcome.value)
    result = Grade("wrong answer")
    with suppress(ValueError):
        for found in [values.whole(text)] if kind == "is-json" else values.each(text):
            result = values.fits(task, _schema(value), found)
            if result.reason != "wrong answer":
                break
    return result


def _value(task: Task, assertion: Assertion) -> str:
    """With each {{name}} filled in from the row."""

    def column(variable: re.Match[str]) -> str:
        if variable[1] not in task.columns:
            raise Invalid(f"`{assertion.type}` uses {variable[0]}, which is not a spare column of its row.")
        return str(task.columns[variable[1]])

    return _VARIABLE.sub(column, assertion.value or "")


def _schema(value: str) -> dict[str, Any]:
    schema = unpacked(value or "{}")
    if not isinstance(schema, dict):
        raise Invalid("the value of `is-json` or `contains-json` must be a JSON Schema, written in JSON.")
    return schema
