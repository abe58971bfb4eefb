"""Which rows make up each training step. Pure, and the same for the same seed."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle, islice
from statistics import fmean
from typing import TypeVar

from packgate.schemas.recipes import Optimising, Recipe

Row = TypeVar("Row")
BySuite = Mapping[str, Sequence[Row]]

# With fewer tokens in a step, a GPU waits for the host or for its own memory.
FILLING_TOKENS = 4096
# A larger step means fewer of them, and a run learns less if it is left with too few.
ENOUGH_STEPS = 500


def filling_a_card(recipe: Optimising, lengths: Sequence[int]) -> int:
    """The `batch_size` for rows of so many tokens. A recipe that speaks of its steps keeps its own."""
    counts_steps = recipe.accumulation > 1 or recipe.min_steps or recipe.max_steps
    if counts_steps or "batch_size" in recipe.model_fields_set:
        return recipe.batch_size
    to_fill = math.ceil(FILLING_TOKENS / fmean(lengths))
    to_spare = len(lengths) * recipe.epochs // ENOUGH_STEPS
    return max(recipe.batch_size, min(to_fill, to_spare))


def plan(
    failures: BySuite[Row], anchors: BySuite[Row], recipe: Recipe, rng: random.Random
) -> list[list[Row]]:
    if not recipe.stratified:
        repeated = [row for rows in anchors.values() for row in rows] * (recipe.anchor_repeats or 1)
        return epochs({"": [row for rows in failures.values() for row in rows] + repeated}, recipe, rng)
    steps = epochs(failures, recipe, rng)
    if anchors:
        turns = recipe.anchor_repeats * recipe.epochs if recipe.anchor_repeats else 1
        slots = turns * len(anchors) * max(map(len, anchors.values()))
        per_step = max(recipe.anchors_per_step, math.ceil(slots / len(steps)))
        suites_in_turn = (next(rows) for rows in cycle([endless(rows, rng) for rows in anchors.values()]))
        for step in steps:
            step += islice(suites_in_turn, per_step)
    return steps


def endless(rows: Sequence[Row], rng: random.Random) -> Iterator[Row]:
    while rows:
        yield from rng.sample(rows, len(rows))


def epochs(by_suite: BySuite[Row], recipe: Optimising, rng: random.Random) -> list[list[Row]]:
    steps: list[list[Row]] = []
    done, size = 0, recipe.batch_size * recipe.accumulation
    while done < recipe.epochs or len(steps) < (recipe.min_steps or 0):
        # Each suite is spread evenly over the epoch.
        placed = [
            ((index + rng.random()) / len(rows), row)
            for rows in by_suite.values()
            for index, row in enumerate(rng.sample(rows, len(rows)))
        ]
        order = [row for _, row in sorted(placed, key=lambda pair: pair[0])]
        steps += [order[start : start + size] for start in range(0, len(order), size)]
        done += 1
    return steps[: recipe.max_steps]
