"""Where things go in a chart. The templates draw them, with x in percent so that text keeps its size."""

from collections.abc import Sequence
from dataclasses import dataclass

from packgate.checks.compare import CompareFinding


@dataclass(frozen=True)
class Line:
    """In a box of 100 by 100, from the top left."""

    points: list[tuple[float, float]]
    first: float
    last: float
    low: float
    high: float


def line(points: Sequence[tuple[float, float]], *, at_most: float | None = None) -> Line | None:
    if not points:
        return None
    xs, ys = zip(*points, strict=True)
    first, last, low, high = min(xs), max(xs), min(0, *ys), at_most or max(ys) or 1
    placed = [
        (
            round(100 * (x - first) / (last - first), 2) if last > first else 50,
            round(100 * (high - y) / (high - low), 2),
        )
        for x, y in points
    ]
    return Line(placed, first, last, low, high)


def interval(check: CompareFinding) -> dict[str, str]:
    """A `compare` check's figures, and zero, along one axis."""
    values = {"low": check["low"], "delta": check["delta"], "high": check["high"]}
    values |= {"margin": check["margin"], "zero": 0}
    low, high = min(values.values()), max(values.values())
    span = max(high - low, 0.02)
    return {name: f"{50 + 64 * (value - (low + high) / 2) / span:.1f}%" for name, value in values.items()}
