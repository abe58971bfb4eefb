"""The output is the reference, but for whitespace around it."""

from packgate.core.errors import Invalid
from packgate.data.answers import Answer
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import FENCE, Assets, Task


def check(task: Task, assets: Assets) -> None:
    if not (task.reference or "").strip():
        raise Invalid("the exact grader needs a `reference`.")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    output = answer.text
    if task.open_code is not None:
        output = output.partition(FENCE)[0]
    return right_if((task.reference or "").strip() in (output.strip(), (task.start + output).strip()))
