"""The output is a Python program that turns each case's input into its output."""

from decimal import Decimal, InvalidOperation
from functools import partial

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders.fences import python_candidates
from packgate.data.graders.grade import Grade, right_if, within_allowance
from packgate.data.tasks import Assets, Case, Task


def check(task: Task, assets: Assets) -> None:
    if not task.cases:
        raise Invalid("the stdio grader needs `cases`, a list of {input, output}.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    def run(case: Case, code: str, seconds: int) -> sandbox.Outcome:
        candidates = python_candidates(task, code, reads_input=True)
        return sandbox.run("python.run_stdio", cpu_seconds=seconds, candidates=candidates, stdin=case.input)

    for number, case in enumerate(task.cases, 1):
        outcome = within_allowance(partial(run, case), answer.text, task.reference)
        if outcome.reason:
            return Grade(outcome.reason, f"Case {number}: {outcome.detail}")
        if _words(outcome.value) != _words(case.output):
            return right_if(False, f"Case {number} printed {outcome.value[:200]!r}.")
    return Grade()


def _words(text: str) -> list[list[Decimal | str]]:
    return [[_value(word) for word in line.split()] for line in text.strip().splitlines()]


def _value(word: str) -> Decimal | str:
    """2.50 equals 2.5, but the string 007 is not 7."""
    digits = word.removeprefix("-")
    if not digits.replace(".", "", 1).isdecimal() or (digits[0] == "0" and digits[1:2].isdecimal()):
        return word
    try:
        return Decimal(word)
    except InvalidOperation:
        return word
