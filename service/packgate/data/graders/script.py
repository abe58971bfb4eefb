"""The suite's own `check(task, output)` decides, in the sandbox."""

from functools import lru_cache

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import Assets, Task

CPU_SECONDS = 10


def check(task: Task, assets: Assets) -> None:
    if not assets.script:
        raise Invalid("the script grader needs a `script` that defines check(task, output).")
    _load(assets.script)


@lru_cache(maxsize=8)
def _load(script: str) -> None:
    outcome = sandbox.run("python.load_script", cpu_seconds=CPU_SECONDS, script=script)
    if outcome.reason:
        raise Invalid(f"the script does not load, or defines no check(task, output): {outcome.detail}")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    row = task.row()
    row.pop("split", None)
    outcome = sandbox.run(
        "python.run_script", cpu_seconds=CPU_SECONDS, script=assets.script, task=row, output=answer.text
    )
    if outcome.reason == "script":
        raise Invalid(f"On task {task.id}, the suite's {outcome.detail}")
    return Grade(outcome.reason, outcome.detail) if outcome.reason else right_if(outcome.value)
