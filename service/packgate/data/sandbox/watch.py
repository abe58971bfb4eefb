"""Notice when Python tests end well only because their asserts were never reached, or were silenced."""

import ast
from collections.abc import Iterator
from contextlib import contextmanager

_CATCH_ALL = ("BaseException", "Exception", "AssertionError")


class Watch(ast.NodeTransformer):
    """Rewrites the tests, which then reach it under the name `__watch__`."""

    def __init__(self, tests: ast.Module) -> None:
        nodes = list(ast.walk(tests))
        silencing = [
            node for node in nodes if isinstance(node, ast.Try) and any(map(_is_mute, node.handlers))
        ]
        self._silenced = {inner for node in silencing for part in node.body for inner in ast.walk(part)}
        self._satisfied = any(map(_checks_otherwise, nodes))
        self._error: Exception | None = None
        self.visit(tests)

    def visit_Assert(self, node: ast.Assert) -> ast.stmt:
        if node in self._silenced:
            return ast.copy_location(ast.With([ast.withitem(_call("silenced"))], [node]), node)
        node.test = ast.copy_location(ast.BoolOp(ast.And(), [_call("reached"), node.test]), node.test)
        return node

    def reached(self) -> bool:
        self._satisfied = True
        return True

    @contextmanager
    def silenced(self) -> Iterator[None]:
        self._satisfied = True
        try:
            yield
        except Exception as error:
            self._error = self._error or error
            raise

    def conclude(self) -> None:
        if self._error:
            raise self._error
        if not self._satisfied:
            raise AssertionError("No assert of the tests was reached.")


def _call(method: str) -> ast.Call:
    return ast.Call(ast.Attribute(ast.Name("__watch__", ast.Load()), method, ast.Load()), [], [])


def _is_mute(handler: ast.ExceptHandler) -> bool:
    """It catches a failed assert, and at most prints it."""
    catches = handler.type is None or ast.unparse(handler.type) in _CATCH_ALL
    return catches and all(
        ast.unparse(part).startswith(("pass", "continue", "print(")) for part in handler.body
    )


def _checks_otherwise(node: ast.AST) -> bool:
    """With `raise`, `assert False` or `self.assertEqual`, a right answer need reach no assert."""
    if isinstance(node, ast.Assert):
        return isinstance(node.test, ast.Constant)
    name = getattr(node, "attr", None) or getattr(node, "id", "")
    return isinstance(node, ast.Raise) or name.startswith(("assert", "raises", "fail"))
