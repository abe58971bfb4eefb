"""Train an adapter on a curriculum, then repair the anchors that it loosened."""

import math
import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from packgate.specs import Recipe
from packgate.tables import Pack
from packgate_workers import batches, evaluate
from packgate_workers.attempt import Attempt
from packgate_workers.curriculum import Curriculum, Lesson
from packgate_workers.engine.train import Example, Trainer

# A lead, in logits, that survives the rounding of merged weights to half precision.
SAFE_LEAD = 0.5
REPAIR_ROUND = 6
# Checking this few failures is cheap, so repair sees to them too.
FEW_FAILURES = 16


def train(attempt: Attempt, base: Pack, curriculum: Curriculum, recipe: Recipe) -> tuple[Path, Recipe]:
    """The adapter's folder, and the recipe with its learning rate filled in."""
    model = attempt.take_model(base)
    rate = recipe.learning_rate or round(0.072 / math.sqrt(model.config.hidden_size), 5)
    rng = random.Random(recipe.seed)
    failures = _by_suite(curriculum.of("failure"), 1, 0, recipe.lead)
    if curriculum.base_is_production:
        anchors = _by_suite(curriculum.of("anchor"), recipe.anchor_weight, recipe.kl, recipe.lead)
    else:
        # Another base has yet to learn the anchors, and a KL term would hold it to its own answers.
        anchors = _by_suite(curriculum.of("anchor"), 1, 0, recipe.lead)
        failures = _by_suite(curriculum.of("failure") + curriculum.of("anchor"), 1, 0, recipe.lead)
    spare = _flat(_by_suite(curriculum.of("spare"), 0, recipe.spare_kl, 0)) if recipe.spare_kl else []
    spare_rows = batches.endless(spare, rng)

    trainer = Trainer(model, rank=recipe.rank, alpha=recipe.alpha, layers=recipe.layers, seed=recipe.seed)
    if recipe.steering:
        wrong = [Example(lesson.prompt, lesson.wrong) for lesson in curriculum.of("failure")]
        usual = _flat(anchors) + (spare or wrong)
        trainer.steer(rng.sample(usual, len(usual)), recipe.steering)

    def run(what: str, steps: list[list[Example]], learning_rate: float) -> None:
        steps = [step + list(islice(spare_rows, recipe.spare_per_step)) for step in steps]
        for done, loss in enumerate(trainer.run(steps, learning_rate), 1):
            attempt.progress(what, done, len(steps), loss=round(loss, 4))

    def weak(examples: list[Example]) -> list[Example]:
        margins = trainer.margins(examples, evaluate.decoder(base))
        return [example for example, margin in zip(examples, margins, strict=True) if margin < SAFE_LEAD]

    run("train", batches.plan(failures, anchors, recipe, rng), rate)

    watched = _flat(anchors) + (_flat(failures) if len(_flat(failures)) <= FEW_FAILURES else [])
    others = batches.endless(_flat(failures) + _flat(anchors), rng)
    budget = recipe.repair_steps
    while budget > 0 and (loose := weak(watched)):
        attempt.stage("repair", loose=len(loose), watched=len(watched), budget=budget)
        steps = list(islice(_repair_steps(loose, others, recipe, rng), budget))
        run("repair", steps, rate / 3)
        budget -= len(steps)

    trainer.save(attempt.scratch / "adapter")
    return attempt.scratch / "adapter", recipe.model_copy(update={"learning_rate": rate})


def _repair_steps(
    loose: list[Example], others: Iterator[Example], recipe: Recipe, rng: random.Random
) -> Iterator[list[Example]]:
    """Each loose row comes at least three times, beside other rows that would else drift."""
    rows = batches.endless([replace(example, weight=1, kl=0) for example in loose], rng)
    per_step = min(len(loose), max(recipe.batch_size, math.ceil(3 * len(loose) / (2 * REPAIR_ROUND))))
    for _ in range(max(REPAIR_ROUND, math.ceil(3 * len(loose) / per_step))):
        yield [*islice(rows, per_step), *islice(others, 2)]


def _by_suite(lessons: list[Lesson], weight: float, kl: float, lead: float) -> dict[str, list[Example]]:
    found: dict[str, list[Example]] = {}
    for lesson in lessons:
        found.setdefault(lesson.suite, []).append(Example(lesson.prompt, lesson.completion, weight, kl, lead))
    return found


def _flat(by_suite: dict[str, list[Example]]) -> list[Example]:
    return [example for examples in by_suite.values() for example in examples]
