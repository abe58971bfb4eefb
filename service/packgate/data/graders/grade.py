"""A grader's answer."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from packgate.data import sandbox
from packgate.data.sandbox import Outcome

REFERENCE_CPU_SECONDS = 60


@dataclass(frozen=True)
class Grade:
    # None for a pass; else wrong answer, error, time, memory, no code found or cut off.
    reason: str | None = None
    detail: str = ""

    @property
    def passed(self) -> bool:
        return self.reason is None


def right_if(right: bool, detail: str = "") -> Grade:
    return Grade() if right else Grade("wrong answer", detail[:300])


def allowance(reference: Outcome) -> int:
    """CPU seconds for an answer: a slow task allows four times what its reference takes."""
    return max(sandbox.CPU_SECONDS, 0 if reference.reason else math.ceil(4 * reference.cpu_seconds))


def within_allowance(run: Callable[[str, int], Outcome], output: str, reference: str | None) -> Outcome:
    """The reference is timed only when an answer runs out of time."""
    outcome = run(output, sandbox.CPU_SECONDS)
    if outcome.reason == "time" and reference:
        seconds = allowance(run(reference, REFERENCE_CPU_SECONDS))
        if seconds > sandbox.CPU_SECONDS:
            return run(output, seconds)
    return outcome
