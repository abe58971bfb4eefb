"""A job's training: the engine's loop, with the recipe's schedule, progress and a checkpoint."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, TypeVar

from packgate.core.hashing import digest
from packgate.jobs import jobs
from packgate.schemas.recipes import Optimising
from packgate.storage.tables import Dataset, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import loop, parallel, placement
from packgate_workers.engine.loop import History, Schedule
from packgate_workers.engine.model import Model, runtime_for
from packgate_workers.engine.train import Trainer

Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Trained:
    """An adapter, and how it came to be."""

    base: Pack
    adapter: Path
    recipe: Optimising
    dataset: Dataset
    fingerprints: set[str]
    record: dict[str, Any]


def trainer_for(model: Model, recipe: Optimising) -> Trainer:
    return Trainer(model, rank=recipe.rank, alpha=recipe.alpha, layers=recipe.layers, seed=recipe.seed)


def start(attempt: Attempt, base: Pack, recipe: Optimising) -> Trainer:
    """A new adapter on the base. It is held until the attempt needs another model."""
    ranks, bits = attempt.registry.settings.gpus, recipe.base_bits
    if ranks == 1 and not bits:
        return trainer_for(attempt.take_model(base), recipe)

    attempt.release()
    attempt.require_space(sum(file["size"] for file in base.files))
    folder = attempt.folder(base)
    placed = placement.choose(
        placement.weight_bytes(folder, bits), runtime_for(folder).free_bytes(), ranks, bits
    )
    if ranks == 1:
        return trainer_for(placement.load(folder, placed, attempt.memory_share), recipe)
    adapter = recipe.model_dump(include={"rank", "alpha", "layers", "seed"})
    return attempt.hold(
        "training", lambda: parallel.training(folder, placed, ranks, attempt.memory_share, **adapter)
    )


def run(
    attempt: Attempt,
    trainer: Trainer,
    batches: Sequence[Batch],
    backward: Callable[[Batch], loop.Loss],
    recipe: Optimising,
    inputs: Any,
    earlier: History | None = None,
) -> History:
    """`inputs` names all that the batches were made from: a checkpoint is for those only.

    An `earlier` run of the same job counts toward its time limit, and is part of the history.
    """
    assert recipe.learning_rate
    earlier = earlier or History(0)
    seconds = 3600 * (recipe.time_limit_hours or math.inf) - earlier.seconds
    schedule = Schedule(
        recipe.learning_rate, recipe.warmup_steps, recipe.max_grad_norm, recipe.checkpoint_steps, seconds
    )
    checkpoint = attempt.kept / digest(inputs)
    attempt.store.fetch_checkpoint(attempt.job.id, checkpoint)

    def share() -> None:
        with attempt.read() as session:
            jobs.held(session, attempt.job.id, attempt.job.attempt)
        attempt.store.share_checkpoint(attempt.job.id, checkpoint)

    steps = loop.run(trainer, batches, backward, schedule, checkpoint, on_checkpoint=share)
    history = next(steps)
    if history.losses:
        attempt.stage("train", message=f"Resumed from the checkpoint at step {len(history.losses)}.")
    attempt.progress("train", len(history.losses), len(batches))
    recoveries = len(history.not_finite_at)
    for _ in steps:
        if len(history.not_finite_at) > recoveries:
            recoveries += 1
            attempt.stage(
                "train",
                message=f"The loss was not finite. Back to step {len(history.losses)}, at half the rate.",
            )
        else:
            attempt.progress("train", len(history.losses), len(batches), loss=round(history.losses[-1], 4))
        if history.losses and time.monotonic() > attempt.stop_training_at:
            break
    steps.close()
    return earlier.then(history)


def record(history: History, **more: Any) -> dict[str, Any]:
    return {"steps": len(history.losses), **asdict(history), **more}
