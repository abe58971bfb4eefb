"""Train further on the rows that a surgery lost or barely holds, and keep a round only if it helped."""

import math
import random
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice

from packgate.schemas.recipes import Recipe
from packgate_workers.attempt import Attempt
from packgate_workers.engine import loop
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.train import Example, Trainer
from packgate_workers.training import batches

# A margin, in logits, that survives the rounding of merged weights to half precision.
SAFE_MARGIN = 0.5
# Checking this few failures is cheap, so repair sees to them too.
FEW_FAILURES = 16
FIRST_ROUND_STEPS = 6
LOOSE_WEIGHT = 2


def run(
    attempt: Attempt,
    trainer: Trainer,
    decoder: Decoder,
    anchors: list[Example],
    failures: list[Example],
    recipe: Recipe,
    with_replay: Callable[[Iterable[list[Example]]], list[list[Example]]],
) -> int:
    """How many steps it took."""
    assert recipe.learning_rate
    rng, budget = random.Random(recipe.seed), recipe.repair_steps
    # Failures that were chosen for being easy are worth seeing through.
    watched = anchors + failures if len(failures) <= FEW_FAILURES or recipe.set_aside else anchors
    other_anchors, other_failures = batches.endless(anchors, rng), batches.endless(failures, rng)
    # At the training's own rate, mending one anchor loosens several others.
    rate, count = recipe.learning_rate / 10, FIRST_ROUND_STEPS

    def shortfalls() -> list[float]:
        margins = trainer.model.within_memory(lambda: trainer.margins(watched, decoder))
        return [max(0, SAFE_MARGIN - margin) for margin in margins]

    short = shortfalls() if budget else []
    while budget:
        # The second half of the budget is for the anchors alone.
        counted = len(watched) if 2 * budget > recipe.repair_steps else len(anchors)
        loose = [row for row, missing in zip(watched, short[:counted], strict=False) if missing]
        if not loose:
            break
        attempt.stage("repair", loose=len(loose), budget=budget)
        rows = batches.endless([replace(row, weight=LOOSE_WEIGHT, kl=0) for row in loose], rng)
        count = min(budget, count)
        # Each loose row comes at least three times, beside other rows that would else drift.
        per_step = min(len(loose), max(recipe.batch_size, math.ceil(3 * len(loose) / count)))
        steps = with_replay(
            [*islice(rows, per_step), *islice(other_anchors, 1), *islice(other_failures, 1)]
            for _ in range(count)
        )
        before = trainer.state()
        for history in loop.run(trainer, steps, trainer.backward, loop.Schedule(rate)):
            attempt.progress("repair", len(history.losses), count)
        budget -= count

        after = shortfalls()
        if sum(after[:counted]) < sum(short[:counted]):
            short, rate = after, min(2 * rate, recipe.learning_rate / 2)
            count = min(2 * count, 4 * FIRST_ROUND_STEPS)
        else:
            trainer.restore(before)
            rate, count = rate / 3, FIRST_ROUND_STEPS
    return recipe.repair_steps - budget
