"""Skip the blocks below an adapter: they are frozen, so a row's states there never change."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor

from packgate_workers.engine.attention import Packed


class Shortcut:
    def __init__(self, frozen_blocks: Sequence[torch.nn.Module], room_bytes: int) -> None:
        self._skipped = frozen_blocks
        self._states: dict[Hashable, Tensor] = {}
        self._room = room_bytes

    @contextmanager
    def taken(self, rows: Sequence[Hashable], layout: Packed) -> Iterator[None]:
        """Around one forward pass. It is shortened if all its rows have been seen, and else remembered."""
        if all(row in self._states for row in rows):
            states_TD = self._states[rows[0]].new_empty(len(layout.tokens), self._states[rows[0]].shape[1])
            for row, path in zip(rows, layout.paths, strict=True):
                states_TD[path] = self._states[row]
            for block in self._skipped:
                block.forward = lambda *_, **__: states_TD[None]
            try:
                yield
            finally:
                for block in self._skipped:
                    del block.forward
            return

        def remember(_: Any, __: Any, output: Any) -> None:
            # A block that gives more than its states cannot be stood in for.
            for row, path in zip(rows, layout.paths, strict=True):
                if isinstance(output, Tensor) and self._room > 0 and row not in self._states:
                    self._states[row] = output[0, path].detach()
                    self._room -= self._states[row].nbytes

        if not self._skipped:
            yield
            return
        with self._skipped[-1].register_forward_hook(remember):
            yield
