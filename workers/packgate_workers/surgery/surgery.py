"""Train an adapter on a curriculum, then repair the anchors that it loosened."""

import math
import random
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from statistics import median

from packgate.schemas.recipes import Recipe
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine.train import Example
from packgate_workers.evaluation import answering
from packgate_workers.surgery import repair
from packgate_workers.surgery.curriculum import Curriculum, Lesson
from packgate_workers.training import batches, long_run
from packgate_workers.training.long_run import Trained


def train(attempt: Attempt, base: Pack, curriculum: Curriculum, recipe: Recipe) -> Trained:
    model = attempt.take_model(base)
    rate = recipe.learning_rate or round(min(3e-3, 0.072 / math.sqrt(model.config.hidden_size)), 5)
    # A toy model has no language to build on, and its steps cost little.
    steps = round(30 * min(10, max(1, math.sqrt(1e8 / model.network.num_parameters()))))
    filled = {"learning_rate": rate, "min_steps": steps if recipe.min_steps is None else recipe.min_steps}
    recipe = recipe.model_copy(update=filled)
    rng = random.Random(recipe.seed)
    failures = _by_suite(curriculum.of("failure"), 1, 0, recipe.lead)
    if curriculum.base_is_production:
        anchors = _by_suite(curriculum.of("anchor"), recipe.anchor_weight, recipe.kl, recipe.lead)
    else:
        # Another base has yet to learn the anchors, and a KL term would hold it to its own answers.
        anchors = _by_suite(curriculum.of("anchor"), 1, 0, recipe.lead)
        failures = _by_suite(curriculum.of("failure") + curriculum.of("anchor"), 1, 0, recipe.lead)
    if recipe.even_rows:
        failures = _evened(failures)
    spare = _flat(_by_suite(curriculum.of("spare"), 0, recipe.spare_kl, 0))
    spare_rows = batches.endless(spare, rng)

    trainer = long_run.trainer_for(model, recipe)
    if recipe.steering:
        wrong = [Example(lesson.prompt, lesson.wrong) for lesson in curriculum.of("failure")]
        usual = _flat(anchors) + (spare or wrong)
        trainer.steer(rng.sample(usual, len(usual)), recipe.steering)

    def with_spare(steps: Iterable[list[Example]]) -> list[list[Example]]:
        return [step + list(islice(spare_rows, recipe.spare_per_step)) for step in steps]

    planned = with_spare(batches.plan(failures, anchors, recipe, rng))
    trainer.prepare([example for step in planned for example in step])
    history = long_run.run(
        attempt, trainer, planned, trainer.backward, recipe, [base.digest, curriculum.dataset.digest]
    )

    repaired = 0
    if len(history.losses) == len(planned):  # else its time is up
        decoder = answering.decoder(base)
        repaired = repair.run(attempt, trainer, decoder, _flat(anchors), _flat(failures), recipe, with_spare)

    trainer.save(adapter := attempt.scratch / "adapter")
    record = long_run.record(history, repair_steps=repaired)
    return Trained(base, adapter, recipe, curriculum.dataset, curriculum.fingerprints, record)


def _by_suite(lessons: list[Lesson], weight: float, kl: float, margin: float) -> dict[str, list[Example]]:
    found: dict[str, list[Example]] = {}
    for lesson in lessons:
        found.setdefault(lesson.suite, []).append(
            Example(lesson.prompt, lesson.completion, weight, kl, margin)
        )
    return found


def _evened(by_suite: dict[str, list[Example]]) -> dict[str, list[Example]]:
    """The loss is a mean over tokens, in which one long reference would outweigh several short ones."""
    usual = median(len(example.completion) for example in _flat(by_suite))
    return {
        suite: [replace(example, weight=min(3, usual / len(example.completion))) for example in examples]
        for suite, examples in by_suite.items()
    }


def _flat(by_suite: dict[str, list[Example]]) -> list[Example]:
    return [example for examples in by_suite.values() for example in examples]
