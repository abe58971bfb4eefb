"""The training loop, for any loss: its schedule, checkpoints, time limit and recovery."""

import json
import math
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from packgate_workers.engine import EngineError
from packgate_workers.engine.train import Trainer
from packgate_workers.engine.transfers import Fetched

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

    @property
    def is_whole(self) -> bool:
        return len(self.losses) == self.planned_steps

    def then(self, later: "History") -> "History":
        """As one run."""
        return History(
            self.planned_steps + later.planned_steps,
            self.losses + later.losses,
            self.seconds + later.seconds,
            self.not_finite_at + [len(self.losses) + step for step in later.not_finite_at],
        )


def run(
    trainer: Trainer,
    batches: Sequence[Batch],
    backward: Callable[[Batch], Loss],
    schedule: Schedule,
    checkpoint: Path | None = None,
    on_checkpoint: Callable[[], None] = lambda: None,
) -> Generator[History, None, None]:
    """Yields at the start and after each step. It goes on from `checkpoint`, where that file exists.

    A caller that stops early closes it, which brings the history up to the weights.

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

    # A GPU works on one step while the host lays out the next, so a step's loss is read a step late.
    steps_ahead = 1 if trainer.model.fixed_shapes else 0
    unread: deque[Fetched] = deque()

    def due(done: int) -> bool:
        return done % schedule.checkpoint_steps == 0 or done == len(batches)

    def read() -> None:
        loss, sound = unread.popleft().read()
        if sound:
            history.losses.append(loss)
        elif len(history.not_finite_at) < MAX_RECOVERIES:
            history.not_finite_at.append(len(history.losses) + 1)
            unread.clear()
            trainer.restore(saved)
            del history.losses[saved_at:]
        else:
            raise EngineError(
                f"The loss is not finite at step {len(history.losses) + 1}, even after the rate was halved "
                f"{MAX_RECOVERIES} times. Lower recipe.learning_rate."
            )
        history.seconds = time.monotonic() - started

    while unread or (len(history.losses) < len(batches) and history.seconds < schedule.seconds):
        step = len(history.losses) + len(unread)
        # A checkpoint holds the weights of exactly the steps that have been read.
        must_wait = unread and (due(step) or history.seconds >= schedule.seconds)
        if len(unread) <= steps_ahead and not must_wait:
            loss = trainer.gradient(partial(backward, batches[step]))
            rate = schedule.rate(step, len(batches)) / 2 ** len(history.not_finite_at)
            unread.append(trainer.step(loss, rate, schedule.max_grad_norm))
            continue
        read()
        if not unread and (due(len(history.losses)) or history.seconds >= schedule.seconds):
            saved, saved_at = trainer.state(), len(history.losses)
            if checkpoint:
                _write(checkpoint, saved, history)
                on_checkpoint()
        try:
            yield history
        except GeneratorExit:
            if unread:
                read()
            raise


def _write(checkpoint: Path, state: dict[str, Tensor], history: History) -> None:
    unfinished = checkpoint.with_suffix(f".{os.getpid()}")
    save_file(state, unfinished, {"history": json.dumps(asdict(history))})
    with unfinished.open("rb") as written:
        os.fsync(written.fileno())
    unfinished.replace(checkpoint)
