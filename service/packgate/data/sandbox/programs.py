"""What runs inside the sandbox. It imports only the standard library, which keeps a fork quick."""

import ast
import os
import random
import re
import sqlite3
import sys
import threading
import types
import unittest
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any


class Failed(Exception):
    """Its arguments are a reason and a detail."""


def attempt(program: str, args: dict[str, Any]) -> tuple[str | None, str, Any]:
    random.seed(0)
    try:
        return None, "", globals()[program](**args)
    except Failed as failure:
        return failure.args[0], failure.args[1][:300], None
    except MemoryError:
        return "memory", "The limit is 1 GiB.", None
    except BaseException as error:
        return "error", f"{type(error).__name__}: {error}"[:300], None


def python_tests(candidates: list[str], tests: str) -> None:
    tree = ast.fix_missing_locations(_ProbeValues().visit(ast.parse(tests)))
    checks = compile(tree, "<tests>", "exec")
    # Under another name than __main__, the answer's own demonstration does not run.
    scope = _execute(_first_program(candidates), "answer")
    scope.update(__name__="__main__", __probe__=_probe)
    unittest.main = lambda *_, **__: None  # type: ignore[assignment]
    try:
        exec(checks, scope)
        for node in tree.body:
            _run_definition(node, scope)
    except AssertionError as error:
        line, trace = "", error.__traceback__
        while trace:
            if trace.tb_frame.f_code.co_filename == "<tests>":
                line = tests.split("\n")[trace.tb_lineno - 1].strip()
            trace = trace.tb_next
        raise Failed("wrong answer", f"{line} {error}".strip()) from error


def _run_definition(node: ast.stmt, scope: dict[str, Any]) -> None:
    """Tests in the style of pytest or unittest are only defined, and would otherwise never fail."""
    if isinstance(node, ast.FunctionDef) and node.name.startswith("test") and not node.args.args:
        scope[node.name]()
    elif isinstance(node, ast.ClassDef) and issubclass(scope[node.name], unittest.TestCase):
        unittest.defaultTestLoader.loadTestsFromTestCase(scope[node.name]).debug()
    elif isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
        for name in vars(scope[node.name]):
            if name.startswith("test"):
                getattr(scope[node.name](), name)()


def python_stdio(candidates: list[str], stdin: str) -> str:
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


def script_check(script: str, task: dict[str, Any], output: str) -> bool:
    verdict = _execute(ast.parse(script), "script")["check"](task, output)
    if type(verdict).__name__ not in ("bool", "Match", "NoneType"):
        raise Failed("script", f"check() gave a {type(verdict).__name__}, and must give True or False.")
    return bool(verdict)


def script_load(script: str) -> None:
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
            waiting += [*item, *item.values()] if isinstance(item, dict) else item
    return value


def sql_schema(database: str) -> str:
    query = "SELECT sql FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"
    return "\n".join(" ".join(row[0].split()) + ";" for row in _connect(database).execute(query))


def sql_plan(database: str, query: str) -> None:
    _connect(database).execute(f"EXPLAIN {query}")


def sql_result(database: str, query: str, match: str) -> int:
    """A hash of the rows, so that a large result stays in here."""
    cursor = _connect(database).execute(query)
    if cursor.description is None:
        raise Failed("no code found", "")
    # As text, since Python's hash of -1 equals that of -2, and its hash of None changes between runs.
    rows = (
        repr([int(cell) if isinstance(cell, float) and cell.is_integer() else cell for cell in row])
        for row in cursor
    )
    if match == "ordered":
        return hash(tuple(rows))
    return hash(frozenset(rows if match == "set" else Counter(rows).items()))


def _connect(database: str) -> sqlite3.Connection:
    connection = sqlite3.connect(f"{Path(database).as_uri()}?mode=ro&immutable=1", uri=True)
    connection.text_factory = lambda data: data.decode(errors="replace")
    connection.execute("PRAGMA temp_store = MEMORY")
    reading = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}

    def authorise(action: int, table: str | None, *_: str | None) -> int:
        # SQLite asks this when it sets up a table-valued function. The connection cannot write anyway.
        setting_up = (action, table) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
        return sqlite3.SQLITE_OK if action in reading or setting_up else sqlite3.SQLITE_DENY

    connection.set_authorizer(authorise)
    return connection
