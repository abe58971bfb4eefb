"""A training job's adapter: SFT or ORPO on a dataset of the user's."""

import math
import random
from functools import partial
from typing import Any

from packgate.core.errors import Invalid
from packgate.data import datasets, suites
from packgate.data.tasks import Task
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas.requests import TrainingRequest
from packgate_workers.attempt import Attempt
from packgate_workers.engine import orpo
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example
from packgate_workers.training import batches, long_run
from packgate_workers.training.long_run import Trained


def train(attempt: Attempt, request: TrainingRequest) -> Trained:
    with attempt.read() as session:
        base = packs.base_for(session, request.model, request.base)
        dataset = datasets.get(session, request.dataset)
        named = suites.open_versions(session, attempt.store, gates.current(session, request.model).suites)
    like_holdout = suites.like_holdout(named.values())
    listed = datasets.rows_for(attempt.store, dataset, request.method)
    rows = [row for row in listed if not like_holdout(row)]
    if not (trained_on := [row for row in rows if row.split != "holdout"]):
        raise Invalid(
            f"No row is left to train on: {len(listed) - len(rows)} of {len(listed)} match a holdout task."
        )

    model = attempt.take_model(base)
    rate = request.recipe.learning_rate or round(min(1e-3, 0.01 / math.sqrt(model.config.hidden_size)), 6)
    recipe = request.recipe.model_copy(update={"learning_rate": rate})
    trainer = long_run.trainer_for(model, recipe)
    encode: Any = partial(_group if request.method == "orpo" else _example, model)
    backward: Any = (
        partial(orpo.backward, trainer, beta=recipe.beta) if request.method == "orpo" else trainer.backward
    )
    encoded = [encode(row) for row in trained_on]
    steps = batches.epochs({"": encoded}, recipe, random.Random(recipe.seed))
    facts: dict[str, Any] = {"rows": len(trained_on), "like_holdout": len(listed) - len(rows)}
    attempt.stage("train", **facts)
    if recipe.epochs > 1 and not recipe.max_steps:
        trainer.prepare(
            [one for row in encoded for one in (row.distinct.values() if request.method == "orpo" else [row])]
        )
    fingerprints = {fingerprint for row in trained_on for fingerprint in row.fingerprints}
    history = long_run.run(attempt, trainer, steps, backward, recipe, [base.digest, sorted(fingerprints)])

    if request.method == "orpo" and (tests := [encode(row) for row in rows if row.split == "holdout"]):
        facts["test_pair_accuracy"] = model.within_memory(lambda: orpo.accuracy(trainer, tests))
    trainer.save(adapter := attempt.scratch / "adapter")
    return Trained(base, adapter, recipe, dataset, fingerprints, long_run.record(history, **facts))


def _example(model: Model, row: Task) -> Example:
    prompt, (completion,) = _tokens(model, row, [row.reference or ""])
    return Example(prompt, list(completion))


def _group(model: Model, row: Task) -> orpo.Group:
    prompt, completions = _tokens(model, row, row.chosen + row.rejected)
    return orpo.Group(prompt, completions[: len(row.chosen)], completions[len(row.chosen) :])


def _tokens(model: Model, row: Task, texts: list[str]) -> tuple[list[int], list[tuple[int, ...]]]:
    prompt = model.tokenizer.prompt(row.chat, row.tools or None)
    completions = [tuple(model.tokenizer.completion(prompt, text, end=True)) for text in texts]
    if (length := len(prompt.tokens) + max(map(len, completions))) > model.context:
        raise Invalid(f"The row {row.id} has {length} tokens, and the model's context is {model.context}.")
    return prompt.tokens, completions
