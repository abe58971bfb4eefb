"""Decode steps whose tokens stay on the device, so that one can be queued before the last is read."""

from collections.abc import Callable

import torch
from torch import Tensor

from packgate_workers.engine.cache import Cache, Step, round_up
from packgate_workers.engine.model import Model
from packgate_workers.engine.transfers import send

BATCH_BUCKETS = 2  # from one power of two to the next: 64, 96, 128, 192 and so on
# A step of this many rows costs a GPU little more than one of a single row, so it needs no smaller graph.
FREE_ROWS = 64

# From logits, a function that gives the tokens seen, and random numbers, to tokens and their margins.
Choose = Callable[[Tensor, Callable[[], Tensor], Tensor], tuple[Tensor, Tensor]]


class Stepper:
    def __init__(self, model: Model, cache: Cache, longest: int, choose: Choose) -> None:
        self._model, self._cache, self._choose = model, cache, choose
        self._tokens_SL = torch.zeros(cache.slots + 1, longest, dtype=torch.long, device=cache.device)

    def start(self, slot: int, tokens: list[int]) -> None:
        """The cache holds all but the last of the row's tokens."""
        self._tokens_SL[slot, : len(tokens)] = send(tokens, self._cache.device)

    def inputs(self, slots: list[int], positions: list[int], draws: list[float]) -> tuple[Tensor, ...]:
        """For a step that feeds each slot its token at this position."""
        cache = self._cache
        for slot, position in zip(slots, positions, strict=True):
            cache.extend(slot, position + 1)
        size = round_up(max(len(slots), min(cache.slots, FREE_ROWS)), BATCH_BUCKETS)
        padding = size - len(slots) if self._model.fixed_shapes else 0
        rows, pages = cache.plan(slots + [cache.slots] * padding, positions + [0] * padding)
        return rows, pages, send(draws + [0.0] * padding, cache.device)

    def compute(self, rows: Tensor, pages: Tensor, draws_B: Tensor) -> tuple[Tensor, Tensor]:
        slots_B, positions_B = rows[0], rows[1]

        def seen() -> Tensor:
            tokens_BL = self._tokens_SL[slots_B]
            written_BL = torch.arange(tokens_BL.shape[1], device=rows.device) <= positions_B[:, None]
            return tokens_BL.where(written_BL, tokens_BL[:, :1])

        step = Step(self._cache, self._tokens_SL[slots_B, positions_B], rows, pages)
        tokens_B, margins_B = self._choose(self._model.runner.step(step), seen, draws_B)
        self._tokens_SL[slots_B, positions_B + 1] = tokens_B
        return tokens_B, margins_B
