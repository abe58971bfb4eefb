"""The conclusion that the output states last, as in "Conclude: correct.", is the task's `label`."""

import re

from packgate.core.errors import Invalid
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assets, Task

_STATED = re.compile(
    r"\b(?:conclude|conclusion|verdict)[*_\s]*:[\s*_\"'`]*([^\W_][\w-]*?)[*_]*(?![\w?/*-]| or )", re.I
)


def conclusion(output: str) -> str | None:
    """An output of one word is its own conclusion."""
    found = _STATED.findall(output) or re.findall(r"\A\W*([\w-]+)\W*\Z", output)
    return str(found[-1]).lower() if found else None


def check(task: Task, assets: Assets) -> None:
    if not re.fullmatch(r"[\w-]+", task.label or ""):
        raise Invalid("the verdict grader needs a `label` of one word, such as correct or incorrect.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    stated = conclusion(task.start + answer.text)
    return right_if(
        stated == task.label, f"It concludes {stated!r}." if stated else "It states no conclusion."
    )
