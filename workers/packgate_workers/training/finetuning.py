"""A training job's adapter: SFT or ORPO on a dataset of the user's. A new method is one line in `METHODS`."""

import math
import random
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from packgate.core.errors import Invalid
from packgate.data import datasets, suites
from packgate.data.tasks import Task
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas.recipes import TrainingRecipe
from packgate.schemas.requests import TrainingRequest
from packgate_workers.attempt import Attempt
from packgate_workers.engine import loop, orpo, parallel
from packgate_workers.engine.model import Model
from packgate_workers.engine.templates import Message
from packgate_workers.engine.train import Example, Trainer
from packgate_workers.evaluation import turns
from packgate_workers.training import batches, long_run
from packgate_workers.training.long_run import Trained

Encoded = TypeVar("Encoded")


@dataclass(frozen=True)
class Method(Generic[Encoded]):
    encode: Callable[[Model, Task], Encoded]
    examples: Callable[[Encoded], Iterable[Example]]  # what goes through the model
    backward: Callable[[Trainer, TrainingRecipe, Sequence[Encoded]], loop.Loss]
    test: Callable[[Trainer, Sequence[Encoded]], dict[str, float]] | None = None  # on the holdout rows


def train(attempt: Attempt, request: TrainingRequest) -> Trained:
    method = METHODS[request.method]
    with attempt.read() as session:
        base = packs.base_for(session, request.model, request.base)
        dataset = datasets.get(session, request.dataset)
        named = suites.open_versions(session, attempt.store, gates.current(session, request.model).suites)
    like_holdout = suites.like_holdout(named.values())
    listed = datasets.rows_for(attempt.store, dataset, request.method)
    rows = [row for row in listed if not like_holdout(row)]
    trained_on = [row for row in rows if row.split != "holdout"]
    held_out = [row for row in rows if row.split == "holdout"]
    if not trained_on:
        raise Invalid(
            f"No row is left to train on: {len(listed) - len(rows)} of {len(listed)} match a holdout task."
        )

    trainer = long_run.start(attempt, base, request.recipe)
    model = trainer.model
    rate = request.recipe.learning_rate or round(min(1e-3, 0.01 / math.sqrt(model.config.hidden_size)), 6)
    recipe = request.recipe.model_copy(update={"learning_rate": rate})
    encoded = [method.encode(model, row) for row in trained_on]
    if model.fixed_shapes:
        lengths = [sum(map(len, method.examples(row))) for row in encoded]
        recipe = recipe.model_copy(update={"batch_size": batches.filling_a_card(recipe, lengths)})
    tests = [method.encode(model, row) for row in held_out] if method.test else []
    steps = batches.epochs({"": encoded}, recipe, random.Random(recipe.seed))
    facts: dict[str, Any] = {"rows": len(trained_on), "like_holdout": len(listed) - len(rows)}
    if dropped := sum(turns.drops_reasoning(model.tokenizer, row) for row in trained_on):
        facts["reasoning_left_out"] = dropped
    attempt.stage("train", **facts)
    facts["path"] = trainer.path
    if recipe.epochs > 1 and not recipe.max_steps:
        trainer.prepare([example for row in encoded for example in method.examples(row)])
    fingerprints = {fingerprint for row in trained_on for fingerprint in row.fingerprints}
    backward = partial(method.backward, trainer, recipe)
    inputs = [base.digest, sorted(fingerprints), recipe.batch_size]
    history = long_run.run(attempt, trainer, steps, backward, recipe, inputs)

    if method.test and tests:
        facts |= method.test(trainer, tests)
    adapter = attempt.scratch / "adapter"
    trainer.save(adapter)
    return Trained(base, adapter, recipe, dataset, fingerprints, long_run.record(history, **facts))


def _example(model: Model, row: Task, reply: Message | None = None) -> Example:
    prompt, completion = turns.target(model.tokenizer, row, reply)
    length = len(prompt.tokens) + len(completion)
    if length > model.context:
        raise Invalid(f"The row {row.id} has {length} tokens, and the model's context is {model.context}.")
    return Example(prompt.tokens, completion)


def _group(model: Model, row: Task) -> orpo.Group:
    chosen = [_example(model, row, {"role": "assistant", "content": text}) for text in row.chosen]
    rejected = [_example(model, row, {"role": "assistant", "content": text}) for text in row.rejected]
    return orpo.Group(
        chosen[0].prompt,
        [tuple(example.completion) for example in chosen],
        [tuple(example.completion) for example in rejected],
    )


def _pair_accuracy(trainer: Trainer, groups: Sequence[orpo.Group]) -> dict[str, float]:
    return {"test_pair_accuracy": trainer.model.within_memory(lambda: orpo.accuracy(trainer, groups))}


METHODS: dict[str, Method[Any]] = {
    "sft": Method[Example](
        encode=_example,
        examples=lambda example: [example],
        backward=lambda trainer, recipe, batch: trainer.backward(batch),
    ),
    "orpo": Method[orpo.Group](
        encode=_group,
        examples=lambda group: group.distinct.values(),
        backward=lambda trainer, recipe, batch: parallel.backward(
            trainer, parallel.odds_ratio(recipe.beta), batch
        ),
        test=_pair_accuracy,
    ),
}
