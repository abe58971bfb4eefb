"""Graders say whether an output answers a task. A new one is one module and one line in `GRADERS`."""

import os
import re
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

from packgate.core.errors import Invalid
from packgate.data.graders import exact, json, judge, number, python, script, sql, stdio, verdict
from packgate.data.graders.grade import Grade
from packgate.data.tasks import Assets, Task


class Grader(Protocol):
    def check(self, task: Task, assets: Assets) -> None:
        """Raise `Invalid` if the task cannot be graded."""

    def grade(self, task: Task, output: str, assets: Assets) -> Grade: ...


GRADERS: dict[str, Grader] = {
    "exact": exact,
    "number": number,
    "python": python,
    "stdio": stdio,
    "sql": sql,
    "json": json,
    "script": script,
    "verdict": verdict,
    "judge": judge,
}

_LEAKED_END = re.compile(r"<\|(im_end|endoftext|end_of_text|eot_id|end)\|>|<end_of_turn>|(</s>|<eos>)\s*\Z")

# The work happens in the sandbox's processes, so threads use every core.
pool = ThreadPoolExecutor(
    len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
)


def named(name: str) -> Grader:
    if name not in GRADERS:
        raise Invalid(f"There is no grader {name!r}. The graders are {', '.join(GRADERS)}.")
    return GRADERS[name]


def grade(grader: str, task: Task, output: str, assets: Assets, *, cut_off: bool = False) -> Grade:
    """`cut_off` says that generation reached its token limit."""
    result = named(grader).grade(task, _LEAKED_END.split(output, maxsplit=1)[0], assets)
    return Grade("cut off", result.detail) if cut_off and not result.passed else result
