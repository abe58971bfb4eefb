"""Graders say whether an output answers a task. A new one is one module and one line in `GRADERS`.

This module imports quickly, since the commands' help reads the graders' names from it.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from packgate.core.errors import Invalid
from packgate.data.graders import versions
from packgate.data.graders.grade import Grade

if TYPE_CHECKING:
    from packgate.data.answers import Answer
    from packgate.data.tasks import Assets, Task


class Grader(Protocol):
    def check(self, task: "Task", assets: "Assets") -> None:
        """Raise `Invalid` if the task cannot be graded."""

    def grade(self, task: "Task", answer: "Answer", assets: "Assets") -> Grade: ...


# Each grader's name, and its module in this folder.
GRADERS = {
    "text": "text",
    "exact": "exact",
    "choice": "choice",
    "assert": "assertions",
    "number": "number",
    "python": "python",
    "stdio": "stdio",
    "sql": "sql",
    "json": "json",
    "script": "script",
    "verdict": "verdict",
    "judge": "judge",
}

# The work happens in the sandbox's processes, so threads use every core.
pool = ThreadPoolExecutor(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
)


def named(name: str) -> Grader:
    return cast(Grader, import_module(_module(name)))


def version(name: str) -> str:
    """Changes with the code that decides this grader's grades."""
    return versions.of(_module(name))


def grade(
    grader: str, task: "Task", output: "str | Answer", assets: "Assets", *, cut_off: bool = False
) -> Grade:
    """`cut_off` says that generation reached its token limit."""
    from packgate.data import answers

    if isinstance(output, str):
        output = answers.split(output, thinking=answers.opens_thought(task.start), tools=task.tools)
    if output.unfinished:
        return Grade("cut off", "Its thought never ended.")
    result = named(grader).grade(task, output, assets)
    return Grade("cut off", result.detail) if cut_off and not result.passed else result


def _module(name: str) -> str:
    if name not in GRADERS:
        raise Invalid(f"There is no grader {name!r}. The graders are {', '.join(GRADERS)}.")
    return f"{__name__}.{GRADERS[name]}"
