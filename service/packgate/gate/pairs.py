"""From tasks and the workers' results, the pairs that checks read."""

from collections.abc import Sequence

from packgate.checks.pairs import Answer, Pair
from packgate.data.tasks import Task
from packgate.gate.cache import Result


def answer(result: Result) -> Answer:
    shown = Answer(output=result.output, passed=result.passed, reason=result.reason, detail=result.detail)
    if result.reasoning:
        shown["reasoning"] = result.reasoning
    if not result.steady:
        shown["near_tie"] = True
    return shown


def pair(task: Task, production: Sequence[Answer], candidate: Sequence[Answer]) -> Pair:
    # Copies of one prompt are one piece of evidence.
    return Pair(task.id, production, candidate, task.tags, task.group or task.fingerprint, task.label)
