"""Find the tests that a task only defines. Each is run or refused, since one left out never fails."""

import ast
import warnings
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from packgate.core.errors import Invalid

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_HOOKS = ("_", "setup", "teardown", "asyncsetup", "asyncteardown")
# These decorators supply a test's arguments by themselves.
_SUPPLYING = ("patch", "given")


@lru_cache(maxsize=256)
def uncalled(tests: str) -> dict[str, list[str]]:
    """The functions to call, and the classes with the methods to call."""
    tree = _parse(tests)
    definitions = list(_definitions(tree))
    _refuse_twins(definitions)
    _refuse_empty_checks(tree)
    used = _names(tree)
    asserting = _asserting(definitions)
    classes = {node.name: node for node in definitions if isinstance(node, ast.ClassDef)}
    found: dict[str, list[str]] = {}
    left_out = []
    for node in definitions:
        is_unused_check = node.name in asserting and node.name not in used
        if isinstance(node, ast.ClassDef):
            is_test = is_unused_check or node.name.startswith("Test") or _is_test_case(node, classes)
            # Which classes are unittest's is certain only when they run.
            found[node.name] = _methods(node, classes, used) if is_test else []
        elif _is_fixture(node):
            continue
        elif not _needs_arguments(node) and (is_unused_check or node.name.startswith("test")):
            _refuse_generator(node)
            found[node.name] = []
        elif is_unused_check and node.name.lower().startswith(("test", "check")):
            raise _never_runs(node, "it takes arguments, and nothing calls it")
        elif is_unused_check:
            left_out.append(node)
    if not any(_asserts(statement) for statement in tree.body if statement not in left_out):
        if left_out:
            raise _never_runs(left_out[0], "it takes arguments, and nothing calls it")
        raise Invalid("the python grader needs `tests` that assert something.")
    return found


def _parse(tests: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(tests)
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Invalid(f"`tests` is not Python: {error}.") from error


def _definitions(node: ast.AST) -> Iterator[Definition]:
    """Those of its own scope, which may stand under `if __name__ == "__main__"`."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield child
        elif isinstance(child, ast.stmt):
            yield from _definitions(child)


def _methods(node: ast.ClassDef, classes: dict[str, ast.ClassDef], used: set[str]) -> list[str]:
    names = []
    for owner in _lineage(node, classes):
        members = list(_definitions(owner))
        _refuse_twins(members)
        for member in members:
            if isinstance(member, ast.ClassDef):
                if _asserts(member) and member.name not in used:
                    raise _never_runs(member, "it is inside another class")
                continue
            is_helper = member.name in used or member.name.lower().startswith(_HOOKS) or _is_fixture(member)
            is_static = "staticmethod" in map(ast.unparse, member.decorator_list)
            if _needs_arguments(member, given=0 if is_static else 1):
                if member.name.startswith("test") and not is_helper:
                    raise _never_runs(member, "it takes arguments, and nothing calls it")
            elif member.name.startswith("test") or (_asserts(member) and not is_helper):
                _refuse_generator(member)
                _refuse_unawaited(member, node, classes)
                names.append(member.name)
    return list(dict.fromkeys(names))


def _lineage(node: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> list[ast.ClassDef]:
    """The class, and those of its bases that the tests define."""
    lineage = [node]
    for member in lineage:
        bases = [classes.get(ast.unparse(base)) for base in member.bases]
        lineage += [base for base in bases if base and base not in lineage]
    return lineage


def _is_test_case(node: ast.ClassDef, classes: dict[str, ast.ClassDef], kind: str = "TestCase") -> bool:
    return any(ast.unparse(base).endswith(kind) for one in _lineage(node, classes) for base in one.bases)


def _is_fixture(node: Function) -> bool:
    return any("fixture" in ast.unparse(decorator) for decorator in node.decorator_list)


def _needs_arguments(node: Function, given: int = 0) -> bool:
    if any(word in ast.unparse(decorator) for decorator in node.decorator_list for word in _SUPPLYING):
        return False
    required = len(node.args.posonlyargs) + len(node.args.args) - len(node.args.defaults)
    return required > given or None in node.args.kw_defaults


def _names(node: ast.AST) -> set[str]:
    """Every name and attribute that it uses."""
    return {getattr(inner, "id", None) or getattr(inner, "attr", "") for inner in ast.walk(node)}


def _asserts(node: ast.AST) -> bool:
    return any(isinstance(inner, ast.Assert | ast.Raise) for inner in ast.walk(node)) or any(
        name.startswith(("assert", "raises", "fail")) for name in _names(node)
    )


def _asserting(definitions: list[Definition]) -> set[str]:
    """The names of those that assert, themselves or through another."""
    found = {node.name for node in definitions if _asserts(node)}
    uses = {node.name: _names(node) for node in definitions}
    while more := {name for name in uses.keys() - found if uses[name] & found}:
        found |= more
    return found


def _refuse_twins(definitions: list[Definition]) -> None:
    counts = Counter(node.name for node in definitions)
    for node in definitions:
        if counts[node.name] > 1 and node.name.lower().startswith("test"):
            raise _never_runs(node, "a later one has the same name")


def _refuse_empty_checks(tree: ast.Module) -> None:
    used = _names(tree)
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) and isinstance(node.test, ast.Tuple | ast.GeneratorExp):
            raise Invalid(
                f"line {node.lineno} of `tests` asserts a tuple or a generator, which is always true."
            )
        for statement in node.body if isinstance(node, ast.Module | Function) else ():
            if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Compare):
                raise Invalid(f"line {statement.lineno} of `tests` compares, and lacks `assert`.")
        if isinstance(node, ast.Call) and _takes_value_for_message(node):
            raise Invalid(f"line {node.lineno} of `tests` has assertTrue where it needs assertEqual.")
        if isinstance(node, Definition) and any(map(_skips, node.decorator_list)):
            raise _never_runs(node, "it is skipped")
        if isinstance(node, Function):
            for inner in _definitions(node):
                if inner.name.lower().startswith("test") and inner.name not in used:
                    raise _never_runs(inner, f"it is inside {node.name}, which does not call it")


def _takes_value_for_message(call: ast.Call) -> bool:
    if getattr(call.func, "attr", None) != "assertTrue" or len(call.args) != 2:
        return False
    return isinstance(call.args[1], ast.Constant) and type(call.args[1].value) in (int, float)


def _skips(decorator: ast.expr) -> bool:
    return ast.unparse(decorator).partition("(")[0] in ("unittest.skip", "skip")


def _refuse_generator(node: Function) -> None:
    own = (statement for statement in node.body if not isinstance(statement, Definition))
    if any(isinstance(inner, ast.Yield | ast.YieldFrom) for part in own for inner in ast.walk(part)):
        raise _never_runs(node, "it is a generator")


def _refuse_unawaited(method: Function, owner: ast.ClassDef, classes: dict[str, ast.ClassDef]) -> None:
    is_plain = _is_test_case(owner, classes) and not _is_test_case(owner, classes, "AsyncioTestCase")
    if is_plain and isinstance(method, ast.AsyncFunctionDef):
        raise _never_runs(method, "it is async, and its class is no IsolatedAsyncioTestCase")


def _never_runs(node: Definition, why: str) -> Invalid:
    return Invalid(f"{node.name}, on line {node.lineno} of `tests`, would never run: {why}.")
