"""Skip the blocks below an adapter: they are frozen, so a row's states there never change."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from packgate_workers.engine.attention import Packed


class Shortcut:
    def __init__(self, frozen_blocks: Sequence[torch.nn.Module], room_bytes: int) -> None:
        self._blocks = frozen_blocks
        self._states: dict[Hashable, Tensor] = {}
        self._room = room_bytes if frozen_blocks else 0

    @property
    def has_room(self) -> bool:
        return self._room > 0

    @contextmanager
    def remembering(self, rows: Sequence[Hashable], layout: Packed) -> Iterator[None]:
        """Around one forward pass."""

        def remember(_: Any, __: Any, output: Any) -> None:
            if not isinstance(output, Tensor):  # a block that gives more than states cannot be stood in for
                self._room = 0
                return
            for row, path in zip(rows, layout.paths, strict=True):
                self._states[row] = output[0, path]
                self._room -= self._states[row].nbytes

        with self._blocks[-1].register_forward_hook(remember) if self.has_room else nullcontext():
            yield

    @contextmanager
    def taken(self, rows: Sequence[Hashable], layout: Packed) -> Iterator[None]:
        """Around one forward pass, which is shortened if all its rows are remembered."""
        skipped = self._blocks if all(row in self._states for row in rows) else []
        if skipped:
            states_TD = self._states[rows[0]].new_empty(len(layout.tokens), self._states[rows[0]].shape[1])
            for row, path in zip(rows, layout.paths, strict=True):
                states_TD[path] = self._states[row]
        for block in skipped:
            block.forward = lambda *_, **__: states_TD[None]
        try:
            yield
        finally:
            for block in skipped:
                del block.forward
