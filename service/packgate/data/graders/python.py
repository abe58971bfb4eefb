"""The output is Python that passes the task's `tests`."""

import ast
import warnings

from packgate.core.errors import Invalid
from packgate.data import sandbox
from packgate.data.answers import Answer
from packgate.data.graders.fences import python_candidates
from packgate.data.graders.grade import Grade, within_allowance
from packgate.data.tasks import Assets, Task


def check(task: Task, assets: Assets) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(task.tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Invalid(f"`tests` is not Python: {error}.") from error
    names = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    unused = [
        node
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name not in names
        if node.args.args or not node.name.startswith("test")
    ]
    if not any(_asserts(statement) for statement in tree.body if statement not in unused):
        never = f" Nothing calls {unused[0].name}(), so it would never run." if unused else ""
        raise Invalid(f"the python grader needs `tests` that assert something.{never}")


def _asserts(statement: ast.stmt) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or getattr(node, "attr", "").startswith(("assert", "raises"))
        for node in ast.walk(statement)
    )


def grade(task: Task, answer: Answer, assets: Assets) -> Grade:
    def run(code: str, seconds: int) -> sandbox.Outcome:
        candidates = python_candidates(task, code)
        return sandbox.run("python_tests", cpu_seconds=seconds, candidates=candidates, tests=task.tests)

    outcome = within_allowance(run, answer.text, task.reference)
    return Grade(outcome.reason, outcome.detail)
