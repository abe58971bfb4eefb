"""The output is one of the references, but for whitespace around it."""

from collections.abc import Callable

from packgate.core.errors import Invalid
from packgate.data.answers import Answer, references
from packgate.data.graders import calls
from packgate.data.graders.grade import Grade, right_if
from packgate.data.tasks import FENCE, Assets, Task


def check(task: Task, assets: Assets) -> None:
    require_references(task, "exact")


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    return compare(task, answer, str.strip)


def require_references(task: Task, grader: str) -> None:
    texts = [reference.text.strip() for reference in references(task)]
    if not task.tool_calls and not (texts and all(texts)):
        raise Invalid(f"the {grader} grader needs a `reference`, and none that is empty.")


def compare(task: Task, answer: Answer, normalised: Callable[[str], str]) -> Grade:
    """In a suite of an assistant's turns, those that call tools are graded by their calls."""
    if task.tool_calls:
        return calls.compare(task, answer, task.tool_calls)
    output = answer.text if task.open_code is None else answer.text.partition(FENCE)[0]
    given = {normalised(output), normalised(task.start + output)}
    return right_if(any(normalised(reference.text) in given for reference in references(task)))
