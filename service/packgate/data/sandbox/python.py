"""Programs that run Python: an answer with its tests or its input, or a suite's script."""

import ast
import os
import re
import sys
import threading
import types
import unittest
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from packgate.data.sandbox.failure import Failed
from packgate.data.sandbox.watch import Watch


def run_tests(candidates: list[str], tests: str, uncalled: dict[str, list[str]] | None = None) -> None:
    """`uncalled` names the functions, and the classes with their methods, that `tests` only defines."""
    tree = ast.parse(tests)
    watch = Watch(tree)
    checks = compile(ast.fix_missing_locations(_ProbeValues().visit(tree)), "<tests>", "exec")
    # Under another name than __main__, the answer's own demonstration does not run.
    scope = _execute(_first_program(candidates), "answer")
    scope.update(__name__="__main__", __probe__=_probe, __watch__=watch)
    unittest.main = lambda *_, **__: None  # type: ignore[assignment]
    try:
        exec(checks, scope)
        for name, methods in (uncalled or {}).items():
            _run_definition(scope[name], methods)
        watch.conclude()
    except AssertionError as error:
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == "<tests>":
                line = tests.split("\n")[trace.tb_lineno - 1].strip()
            trace = trace.tb_next
        raise Failed("wrong answer", f"{line} {error}".strip()) from error


def _run_definition(definition: Any, methods: list[str]) -> None:
    if not isinstance(definition, type):
        _call(definition)
    elif issubclass(definition, unittest.TestCase):
        names = sorted({*unittest.defaultTestLoader.getTestCaseNames(definition), *methods})
        result = _FirstFailure()
        unittest.TestSuite(map(definition, names)).run(result)
        if result.error:
            raise result.error
    elif methods:
        _set_up(definition, "setup_class")
        for name in methods:
            instance = definition()
            test = getattr(instance, name)
            _set_up(instance, "setup_method", test)
            _call(test)
            _set_up(instance, "teardown_method", test)


def _set_up(owner: object, name: str, test: object = None) -> None:
    """One of pytest's hooks, which may or may not take the test."""
    if hook := getattr(owner, name, None):
        arguments = [test] if hook.__code__.co_argcount > 1 else []
        hook(*arguments)


def _call(test: Callable[[], Any]) -> None:
    result = test()
    if isinstance(result, types.CoroutineType):
        import asyncio

        result = asyncio.run(result)
    if result is False:
        raise AssertionError(f"{test.__name__}() returned False")


class _FirstFailure(unittest.TestResult):
    """Keeps the exception itself, where unittest keeps its text."""

    error: BaseException | None = None

    def addError(self, test: Any, err: Any) -> None:
        self.error = self.error or err[1]
        self.stop()

    addFailure = addError

    def addSkip(self, test: Any, reason: str) -> None:
        self.addError(test, (None, AssertionError(f"{test} was skipped: {reason}")))

    def addSubTest(self, test: Any, subtest: Any, error: Any) -> None:
        if error:
            self.addError(test, error)


def run_stdio(candidates: list[str], stdin: str) -> str:
    program = _first_program(candidates)
    Path(".in").write_text(stdin)
    os.dup2(os.open(".in", os.O_RDONLY), 0)
    os.dup2(os.open(".out", os.O_WRONLY | os.O_CREAT), 1)
    sys.stdin, sys.stdout = os.fdopen(0, closefd=False), os.fdopen(1, "w", closefd=False)
    try:
        _execute(program, "__main__")
    except SystemExit as exit:
        if exit.code:
            raise
    for thread in threading.enumerate():
        if not thread.daemon and thread is not threading.current_thread():
            thread.join()
    with suppress(ValueError):
        sys.stdout.flush()
    return Path(".out").read_text(errors="replace")


def run_script(script: str, task: dict[str, Any], output: str) -> bool:
    verdict = _execute(ast.parse(script), "script")["check"](task, output)
    if type(verdict).__name__ not in ("bool", "Match", "NoneType"):
        raise Failed("script", f"check() gave a {type(verdict).__name__}, and must give True or False.")
    return bool(verdict)


def load_script(script: str) -> None:
    _execute(ast.parse(script), "script")["check"]


def _execute(program: ast.Module, name: str) -> dict[str, Any]:
    module = sys.modules[name] = types.ModuleType(name)
    exec(compile(program, "<answer>", "exec"), vars(module))
    return vars(module)


def _first_program(candidates: list[str]) -> ast.Module:
    """The first candidate that is Python, less any prose that follows it."""
    problem = None
    for cut_prose in (False, True):
        for text in candidates:
            try:
                tree = _parse(text, cut_prose)
            except SyntaxError as error:
                problem = problem or error
                continue
            words = ast.Name | ast.Constant
            if not all(isinstance(node, ast.Expr) and isinstance(node.value, words) for node in tree.body):
                return tree
    if problem and any(re.search(r"^\s*(def|class|import) |\w\(|=", text, re.M) for text in candidates):
        raise problem
    raise Failed("no code found", "")


def _parse(text: str, cut_prose: bool) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError as error:
        lines, at = text.split("\n"), (error.lineno or 1) - 1
        if cut_prose and 0 < at < len(lines) and re.match(r"[A-Z*][\w*',]*[ :]", lines[at]):
            return _parse("\n".join(lines[:at]), cut_prose)
        raise


class _ProbeValues(ast.NodeTransformer):
    """Pass each call's result and each compared value through `_probe`."""

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        return self._probed(node)

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        node.left, *node.comparators = map(self._probed, [node.left, *node.comparators])
        return node

    def _probed(self, node: ast.expr) -> ast.expr:
        return ast.copy_location(ast.Call(ast.Name("__probe__", ast.Load()), [node], []), node)


def _probe(value: Any) -> Any:
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if type(item) in (int, float, str, bool, bytes) or id(item) in seen:
            continue
        seen.add(id(item))
        with suppress(TypeError, AttributeError, ValueError):
            if item == object():
                raise AssertionError("(the answer is an object that equals everything)")
        if isinstance(item, list | tuple | set | frozenset | dict):
            waiting += item
        if isinstance(item, dict):
            waiting += item.values()
    return value
