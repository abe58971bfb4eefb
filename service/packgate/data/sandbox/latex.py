"""Programs that read and compare LaTeX. SymPy can take for ever, and evaluates some of what it parses."""

import logging
import math
from typing import Any

import math_verify
import sympy

logging.getLogger("math_verify").setLevel(logging.ERROR)  # it warns that its own time limit is off

_BOXED = [math_verify.LatexExtractionConfig(boxed_match_priority=0)]


def readable(latex: str) -> bool:
    return any(not isinstance(reading, str) for reading in _parse(latex))


def equal(reference: str, answer: str) -> bool:
    expected, found = _parse(reference), _parse(answer)
    # math-verify takes any equation for its right side, so that x + y = 1 would equal 1.
    if _is_equation(expected) != _is_equation(found) and not all(map(_is_solved, (expected, found))):
        return False
    if not math_verify.verify(expected, found, timeout_seconds=None):
        return False
    try:
        # math-verify rounds to six decimal places, so that all tiny numbers are equal.
        sizes = abs(float(expected[0])), abs(float(found[0]))
    except (TypeError, ValueError, OverflowError):
        return True
    return max(sizes) > 1e-3 or math.isclose(*sizes, rel_tol=1e-6)


def _is_equation(readings: Any) -> bool:
    return bool(readings) and isinstance(readings[0], sympy.Eq)


def _is_solved(readings: Any) -> bool:
    """It is a value, or gives one to a name."""
    if not _is_equation(readings):
        return True
    left = readings[0].lhs
    return not left.free_symbols or isinstance(left, sympy.Symbol | sympy.core.function.AppliedUndef)


def _parse(latex: str) -> Any:
    """The expression, if there is one, and its text. The sandbox's limit stands in for math-verify's own."""
    return math_verify.parse(
        rf"\boxed{{{latex}}}", _BOXED, extraction_mode="first_match", parsing_timeout=None
    )


# The first comparison loads much, and the server passes that on to each run.
equal(r"\frac{\sqrt{8}}{2} + x^2", r"x^2 + 2\pi")
