"""The output is Python that passes the task's `tests`."""

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders import discovery
from packgate.data.graders.fences import python_candidates
from packgate.data.graders.grade import Grade, within_allowance
from packgate.data.tasks import Assets, Task


def check(task: Task, assets: Assets) -> None:
    discovery.uncalled(task.tests)


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    try:
        uncalled = discovery.uncalled(task.tests)
    except Invalid as error:
        raise Invalid(f"Task {task.id}: {error}") from error

    def run(code: str, seconds: int) -> sandbox.Outcome:
        candidates = python_candidates(task, code)
        return sandbox.run(
            "python.run_tests",
            cpu_seconds=seconds,
            candidates=candidates,
            tests=task.tests,
            uncalled=uncalled,
        )

    outcome = within_allowance(run, answer.text, task.reference)
    return Grade(outcome.reason, outcome.detail)
