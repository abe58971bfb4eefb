"""Tests from the `base_input` and `plus_input` of HumanEval+ and MBPP+, which give no expected outputs."""

import ast
import warnings
from contextlib import suppress
from typing import Any

from packgate.data.readers import Row
from packgate.data.tasks import unpacked

# An input on which the solution itself raises says nothing about an answer.
_TESTS = """
def _agree(candidate):
    import copy, math, re

    def close(got, want):
        if isinstance(want, float) and isinstance(got, (int, float)):
            return math.isclose(got, want, rel_tol=1e-7, abs_tol={atol!r}) or (got != got and want != want)
        if isinstance(want, (list, tuple)) and type(got) is type(want) and len(got) == len(want):
            return all(map(close, got, want))
        return type(got) is type(want) and got == want

    own = {{}}
    exec({solution!r}, own)
    for arguments in eval({inputs!r}, {{"inf": math.inf, "nan": math.nan}}):
        try:
            want = own[{name!r}](*copy.deepcopy(arguments))
        except Exception:
            continue
        got = candidate(*copy.deepcopy(arguments))
        {adjust}
        assert close(got, want) or got == want, f"for the arguments {{arguments!r:.200}}"

_agree({name})
"""
_AS_SETS = "got, want = set(got), set(want)"
_AS_TRUTH = (
    "got, want = (bool(got), bool(want)) if want is None or isinstance(want, re.Match) else (got, want)"
)
# A polynomial has several zeros, and any is right.
_ANY_ZERO = "want = got if abs(own['poly'](arguments[0], got)) <= 1e-4 else want"


def tests(row: Row, solution: str) -> str:
    name, examples = row["entry_point"], row.get("assertion", "")
    inputs = [*unpacked(row.get("base_input", [])), *(unpacked(row["plus_input"]) or [])]
    example = _example_arguments(examples, name)
    inputs = [_shaped_like(example, arguments) for arguments in inputs]
    if name == "find_zero":
        adjust = _ANY_ZERO
    elif f"set({name}(" in examples:
        adjust = _AS_SETS
    elif "re." in solution:
        adjust = _AS_TRUTH
    else:
        adjust = "pass"
    atol = float(row.get("atol", 0)) or 1e-6
    return _TESTS.format(name=name, solution=solution, inputs=repr(inputs), atol=atol, adjust=adjust)


def _example_arguments(examples: str, name: str) -> list[Any]:
    with warnings.catch_warnings(action="ignore"), suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(examples)):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == name:
                return [ast.literal_eval(argument) for argument in node.args]
    return []


def _shaped_like(example: Any, value: Any) -> Any:
    """JSON has made a list of every tuple and set. The task's own example shows where they were."""
    if isinstance(example, dict) and isinstance(value, dict) and example:
        first = next(iter(example.values()))
        return {key: _shaped_like(first, inner) for key, inner in value.items()}
    if not (isinstance(example, list | tuple | set) and isinstance(value, list) and example):
        return value
    examples = list(example)
    items = [_shaped_like(examples[min(at, len(examples) - 1)], item) for at, item in enumerate(value)]
    return type(example)(items)
