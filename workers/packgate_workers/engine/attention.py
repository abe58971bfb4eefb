"""Attention over tokens that lie in one flat row, with no padding.

Every other layer of a transformer treats tokens one by one. So a single attention function,
registered with transformers, lets any of its decoder models run packed sequences, share their
common prefixes, and decode from a cache that is never copied.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface

NAME = "packgate"
# Of a block's longest sequence. Padding costs a CPU more than another call does, and a GPU less.
LEAST_FILLED = {"cpu": 0.9, "gpu": 0.7}

Branch = tuple[list[int], int]  # where a sequence's tokens lie, and how many of them an earlier one has


class Cache:
    """Keys and values of the sequences being generated, one slot each."""

    def __init__(self, slots: int, length: int) -> None:
        self.slots, self.length = slots, length
        self._layers: dict[torch.nn.Module, list[Tensor]] = {}

    def write(
        self, layer: torch.nn.Module, slot: Tensor, position: Tensor, key_THD: Tensor, value_THD: Tensor
    ) -> list[Tensor]:
        if layer not in self._layers:
            self._layers[layer] = [
                new.new_zeros(self.slots, new.shape[1], self.length, new.shape[2])
                for new in (key_THD, value_THD)
            ]
        for stored, new in zip(self._layers[layer], (key_THD, value_THD), strict=True):
            stored[slot, :, position] = new
        return self._layers[layer]

    def move(self, source: int, target: int, length: int) -> None:
        for layer in self._layers.values():
            for stored in layer:
                stored[target, :, :length] = stored[source, :, :length]


class _Block:
    """Sequences of like length, padded for one attention call."""

    def __init__(self, positions_BQ: Tensor) -> None:
        self._positions_BQ = positions_BQ
        self._masks: dict[int | None, Tensor] = {}

    def attend(self, q_BHQD: Tensor, k_BHKD: Tensor, v_BHKD: Tensor, options: Any) -> Tensor:
        if (window := options.get("sliding_window")) not in self._masks:
            keys = k_BHKD.shape[2]
            distance = self._positions_BQ[:, None, :, None] - torch.arange(keys, device=q_BHQD.device)
            hidden = (distance < 0) | (distance >= (window or keys))
            self._masks[window] = q_BHQD.new_zeros(hidden.shape).masked_fill(hidden, -torch.inf)
        mask, cap = self._masks[window], options.get("softcap")
        # Only the CPU's fused kernel takes both a mask and keys that several heads share.
        if (repeats := q_BHQD.shape[1] // k_BHKD.shape[1]) > 1 and (cap or not q_BHQD.is_cpu):
            k_BHKD, v_BHKD = k_BHKD.repeat_interleave(repeats, 1), v_BHKD.repeat_interleave(repeats, 1)
        scale = options.get("scaling") or q_BHQD.shape[-1] ** -0.5
        if cap:
            scores: Tensor = (q_BHQD @ k_BHKD.mT * (scale / cap)).tanh() * cap + mask
            return scores.softmax(-1, torch.float32).to(v_BHKD.dtype) @ v_BHKD
        shared = q_BHQD.shape[1] > k_BHKD.shape[1]
        return scaled_dot_product_attention(q_BHQD, k_BHKD, v_BHKD, mask, scale=scale, enable_gqa=shared)


class _Padding:
    """Where in the flat row each block's sequences lie."""

    def __init__(self, blocks: list[list[list[int]]], device: str) -> None:
        self.places = [
            pad_sequence([torch.tensor(row) for row in rows], batch_first=True).to(device) for rows in blocks
        ]
        self._all = torch.cat([places.flatten() for places in self.places])

    def of(self, flat_THD: Tensor) -> list[Tensor]:
        parts = flat_THD.index_select(0, self._all).split([places.numel() for places in self.places])
        return [
            part.unflatten(0, places.shape).transpose(1, 2)
            for part, places in zip(parts, self.places, strict=True)
        ]


class Packed:
    """Sequences laid out as a prefix tree: what several of them begin with is computed once."""

    def __init__(self, sequences: Sequence[Sequence[int]], device: str) -> None:
        tokens: list[int] = []
        positions: list[int] = []
        self.paths: list[list[int]] = [[] for _ in sequences]  # where each sequence's tokens lie
        branches: list[Branch] = []
        previous: Sequence[int] = []
        path: list[int] = []
        for index in sorted(range(len(sequences)), key=lambda index: tuple(sequences[index])):
            sequence = sequences[index]
            shared = shared_length(previous, sequence)
            path = path[:shared] + list(range(len(tokens), len(tokens) + len(sequence) - shared))
            tokens += sequence[shared:]
            positions += range(shared, len(sequence))
            self.paths[index], previous = path, sequence
            if shared < len(sequence):
                branches.append((path, shared))

        self.tokens = torch.tensor(tokens, device=device)
        self.positions = torch.tensor(positions, device=device)
        self._sink: tuple[Cache, Tensor, Tensor] | None = None
        groups = list(_of_like_length(branches, LEAST_FILLED["cpu" if device == "cpu" else "gpu"]))
        self._queries = _Padding([[path[shared:] for path, shared in group] for group in groups], device)
        self._keys = _Padding([[path for path, _ in group] for group in groups], device)
        self._blocks = [_Block(self.positions[queries]) for queries in self._queries.places]
        unpad, offset = [0] * len(tokens), 0
        for group, queries in zip(groups, self._queries.places, strict=True):
            for path, shared in group:
                unpad[path[shared] : path[-1] + 1] = range(offset, offset + len(path) - shared)
                offset += queries.shape[1]
        self._unpad = torch.tensor(unpad, device=device)

    def fill(self, cache: Cache, slots: Sequence[int]) -> None:
        """Have the forward pass store each sequence's keys and values in its slot."""
        slot = [slot for slot, path in zip(slots, self.paths, strict=True) for _ in path]
        source = [index for path in self.paths for index in path]
        self._sink = (cache, self.tokens.new_tensor(slot), self.tokens.new_tensor(source))

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Any) -> Tensor:
        if self._sink:
            cache, slot, source = self._sink
            cache.write(layer, slot, self.positions[source], k[source], v[source])
        padded = zip(self._blocks, self._queries.of(q), self._keys.of(k), self._keys.of(v), strict=True)
        outputs = [block.attend(q, k, v, options).transpose(1, 2).flatten(0, 1) for block, q, k, v in padded]
        return torch.cat(outputs).index_select(0, self._unpad)


class Step:
    """One new token for each of the first slots of a cache."""

    def __init__(self, cache: Cache, tokens: list[int], positions: list[int], device: str) -> None:
        self.tokens = torch.tensor(tokens, device=device)
        self.positions = torch.tensor(positions, device=device)
        self._cache, self._length = cache, max(positions) + 1
        self._slots = torch.arange(len(tokens), device=device)
        self._block = _Block(self.positions[:, None])

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Any) -> Tensor:
        stored = self._cache.write(layer, self._slots, self.positions, k, v)
        k_BHKD, v_BHKD = (both[: len(q), :, : self._length] for both in stored)
        # Heads that share a key are laid side by side as queries, so the cache is read once.
        grouped = q.unflatten(1, (k.shape[1], -1))
        return self._block.attend(grouped, k_BHKD, v_BHKD, options).flatten(1, 2)


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def _of_like_length(branches: list[Branch], share: float) -> Iterator[list[Branch]]:
    group: list[Branch] = []
    for path, shared in sorted(branches, key=lambda branch: branch[1] - len(branch[0])):
        if group and len(path) - shared < share * (len(group[0][0]) - group[0][1]):
            yield group
            group = []
        group.append((path, shared))
    yield group


def _attention(
    layer: torch.nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    _mask: None,
    layout: Packed | Step,
    **options: Any,
) -> tuple[Tensor, None]:
    q_THD, k_THD, v_THD = (states.squeeze(0).transpose(0, 1) for states in (q, k, v))
    return layout.attend(layer, q_THD, k_THD, v_THD, options)[None], None


AttentionInterface.register(NAME, _attention)
