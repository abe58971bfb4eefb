"""The training loop, for any loss: its schedule, checkpoints, time limit and recovery."""

import json
import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from packgate_workers.engine import EngineError
from packgate_workers.engine.train import Trainer

MAX_RECOVERIES = 3

Batch = TypeVar("Batch")
Loss = Tensor | float


@dataclass(frozen=True)
class Schedule:
    learning_rate: float
    warmup_steps: int | None = None  # a twentieth of the steps
    max_grad_norm: float = 1.0
    checkpoint_steps: int = 100
    seconds: float = math.inf

    def rate(self, step: int, steps: int) -> float:
        """It warms up, then falls in a line."""
        warmup = math.ceil(steps / 20) if self.warmup_steps is None else max(1, self.warmup_steps)
        if step < warmup:
            return self.learning_rate * (step + 1) / warmup
        return self.learning_rate * (steps - step) / (steps - warmup + 1)


@dataclass
class History:
    planned_steps: int
    losses: list[float] = field(default_factory=list)
    seconds: float = 0
    not_finite_at: list[int] = field(default_factory=list)  # each halved the rate


def run(
    trainer: Trainer,
    batches: Sequence[Batch],
    backward: Callable[[Batch], float],
    schedule: Schedule,
    checkpoint: Path | None = None,
    on_checkpoint: Callable[[], None] = lambda: None,
) -> Iterator[History]:
    """Yields at the start and after each step. It goes on from `checkpoint`, where that file exists.

    The batches are fixed beforehand and nothing random happens in a step, so the weights, the
    optimiser's state and the number of steps taken are all there is to restore.
    """
    history = History(len(batches))
    if checkpoint and checkpoint.exists():
        trainer.restore(load_file(checkpoint))
        with safe_open(checkpoint, "pt") as file:
            history = History(**json.loads(file.metadata()["history"]))
    saved, saved_at, started = trainer.state(), len(history.losses), time.monotonic() - history.seconds
    yield history

    while len(history.losses) < len(batches) and history.seconds < schedule.seconds:
        step = len(history.losses)
        loss = trainer.gradient(partial(backward, batches[step]))
        rate = schedule.rate(step, len(batches)) / 2 ** len(history.not_finite_at)
        if trainer.step_if_finite(loss, rate, schedule.max_grad_norm):
            history.losses.append(loss)
        elif len(history.not_finite_at) < MAX_RECOVERIES:
            history.not_finite_at.append(step + 1)
            trainer.restore(saved)
            del history.losses[saved_at:]
        else:
            raise EngineError(
                f"The loss is not finite at step {step + 1}, even after the rate was halved "
                f"{MAX_RECOVERIES} times. Lower recipe.learning_rate."
            )
        history.seconds, done = time.monotonic() - started, len(history.losses)
        if (
            done % schedule.checkpoint_steps == 0
            or done == len(batches)
            or history.seconds >= schedule.seconds
        ):
            saved, saved_at = trainer.state(), done
            if checkpoint:
                unfinished = checkpoint.with_suffix(f".{os.getpid()}")
                save_file(saved, unfinished, {"history": json.dumps(asdict(history))})
                with unfinished.open("rb") as written:
                    os.fsync(written.fileno())
                unfinished.replace(checkpoint)
                on_checkpoint()
        yield history
