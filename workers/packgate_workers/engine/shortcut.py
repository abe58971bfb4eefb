"""Skip the blocks below an adapter: they are frozen, so a row's states there never change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from packgate_workers.engine.runner import Layout


class Shortcut:
    def __init__(self, frozen_blocks: Sequence[torch.nn.Module], room_bytes: int) -> None:
        self._blocks = frozen_blocks
        self._states: dict[tuple[int, ...], Tensor] = {}
        self._room = room_bytes if frozen_blocks else 0

    @property
    def has_room(self) -> bool:
        return self._room > 0

    @contextmanager
    def remembering(self, layout: Layout) -> Iterator[None]:
        """Around one forward pass."""

        def remember(_: Any, __: Any, output_BTD: Tensor) -> None:
            states_TD = output_BTD.flatten(0, 1)
            for row, path in zip(map(tuple, layout.sequences), layout.paths, strict=True):
                self._states[row] = states_TD[path]
                self._room -= self._states[row].nbytes

        with self._blocks[-1].register_forward_hook(remember) if self.has_room else nullcontext():
            yield

    @contextmanager
    def taken(self, layout: Layout) -> Iterator[None]:
        """Around one forward pass, which is shortened if all its rows are remembered."""
        rows = [tuple(sequence) for sequence in layout.sequences]
        skipped = self._blocks if all(row in self._states for row in rows) else []
        if skipped:
            first = self._states[rows[0]]
            states_TD = first.new_zeros(layout.tokens_BT.numel(), *first.shape[1:])
            for row, path in zip(rows, layout.paths, strict=True):
                states_TD[path] = self._states[row]
            states_BTD = states_TD.unflatten(0, layout.tokens_BT.shape)
        for block in skipped:
            block.forward = lambda *_, **__: states_BTD
        try:
            yield
        finally:
            for block in skipped:
                del block.forward
