"""Skip the blocks below an adapter: they are frozen, so a row's states there never change."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import torch
from torch import Tensor

from packgate_workers.engine.runner import Layout, Runner
from packgate_workers.engine.transfers import send


class Shortcut:
    def __init__(self, runner: Runner, frozen_blocks: Sequence[torch.nn.Module], room_bytes: int) -> None:
        self._runner, self._blocks = runner, frozen_blocks
        self._states: dict[tuple[int, ...], Tensor] = {}
        self._room = room_bytes if frozen_blocks else 0

    @property
    def has_room(self) -> bool:
        return self._room > 0

    def remembering(self, layout: Layout) -> Tensor:
        """A forward pass that keeps its rows' states."""

        def remember(_: Any, __: Any, output_BTD: Tensor) -> None:
            states_TD = output_BTD.flatten(0, 1)
            for row, path in zip(map(tuple, layout.sequences), layout.paths, strict=True):
                self._states[row] = states_TD[send(path, states_TD.device)]
                self._room -= self._states[row].nbytes

        with self._blocks[-1].register_forward_hook(remember) if self.has_room else nullcontext():
            return self._runner.forward(layout)

    def taken(self, layout: Layout) -> Tensor:
        """A forward pass, which is shortened if all its rows are remembered."""
        with self.skipping(self.states(layout)):
            return self._runner.forward(layout)

    def states(self, layout: Layout) -> Tensor | None:
        """What the frozen blocks would give, if all the rows are remembered."""
        rows = [self._states.get(tuple(sequence)) for sequence in layout.sequences]
        remembered = [row for row in rows if row is not None]
        if len(remembered) < len(rows):
            return None
        sources = [0] * layout.tokens_BT.numel()
        for source, place in enumerate(place for path in layout.paths for place in path):
            sources[place] = source
        states_TD = torch.cat(remembered).index_select(0, send(sources, layout.tokens_BT.device))
        return torch.unflatten(states_TD, 0, layout.tokens_BT.shape)

    @contextmanager
    def skipping(self, states_BTD: Tensor | None) -> Iterator[None]:
        skipped = [] if states_BTD is None else self._blocks
        for block in skipped:
            block.forward = lambda *_, **__: states_BTD
        try:
            yield
        finally:
            for block in skipped:
                del block.forward
