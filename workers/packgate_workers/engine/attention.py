"""Attention over tokens that lie in one flat row, with no padding.

In most decoders every other layer treats tokens one by one. So a single attention function,
registered with transformers, lets them run packed sequences, share their common prefixes, and
decode from a cache that is never copied. `probe` finds out whether a model is one of them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pad_sequence
from transformers import AttentionInterface, AttentionMaskInterface

from packgate_workers.engine import EngineError

NAME = "packgate"
# Of a block's longest sequence. Padding costs a CPU more than another call does, and a GPU less.
LEAST_FILLED = {"cpu": 0.9, "gpu": 0.7}

# What else a model hands to its attention, and changes nothing. The window is in the mask too.
HARMLESS_OPTIONS = {"dropout", "is_causal", "position_ids", "sliding_window", "return_dict", "logits_to_keep"}

Branch = tuple[list[int], int]  # where a sequence's tokens lie, and how many of them an earlier one has
T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class _Rule:
    """Takes the place of a mask: the model's own function of (row, head, query, key) positions."""

    sees: Callable[[int, int, Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class _Options:
    rule: _Rule
    scaling: float | None
    softcap: float | None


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
        self._masks: dict[_Rule, Tensor] = {}

    def attend(self, q_BHQD: Tensor, k_BHKD: Tensor, v_BHKD: Tensor, options: _Options) -> Tensor:
        if options.rule not in self._masks:
            keys_K = torch.arange(k_BHKD.shape[2], device=q_BHQD.device)
            seen = options.rule.sees(0, 0, self._positions_BQ[:, None, :, None], keys_K)
            self._masks[options.rule] = q_BHQD.new_full(seen.shape, -torch.inf).masked_fill(seen, 0)
        mask, cap = self._masks[options.rule], options.softcap
        repeats = q_BHQD.shape[1] // k_BHKD.shape[1]
        # Only the CPU's fused kernel takes both a mask and keys that several heads share.
        if repeats > 1 and (cap or not q_BHQD.is_cpu):
            k_BHKD, v_BHKD = k_BHKD.repeat_interleave(repeats, 1), v_BHKD.repeat_interleave(repeats, 1)
        scale = options.scaling or q_BHQD.shape[-1] ** -0.5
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
        self.sequences = sequences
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

        self.tokens_BT = torch.tensor([tokens], device=device)
        self.positions = torch.tensor(positions, device=device)
        self._sink: tuple[Cache, Tensor, Tensor] | None = None
        least_filled = LEAST_FILLED["cpu" if device == "cpu" else "gpu"]
        groups = list(of_like_length(branches, lambda branch: len(branch[0]) - branch[1], least_filled))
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
        self._sink = (cache, self.positions.new_tensor(slot), self.positions.new_tensor(source))

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: _Options) -> Tensor:
        if self._sink:
            cache, slot, source = self._sink
            cache.write(layer, slot, self.positions[source], k[source], v[source])
        padded = zip(self._blocks, self._queries.of(q), self._keys.of(k), self._keys.of(v), strict=True)
        outputs = [block.attend(q, k, v, options).transpose(1, 2).flatten(0, 1) for block, q, k, v in padded]
        return torch.cat(outputs).index_select(0, self._unpad)


class Step:
    """One new token for each of the first slots of a cache."""

    def __init__(self, cache: Cache, tokens: list[int], positions: list[int], device: str) -> None:
        self.tokens_BT = torch.tensor([tokens], device=device)
        self.positions = torch.tensor(positions, device=device)
        self._cache, self._length = cache, max(positions) + 1
        self._slots = torch.arange(len(tokens), device=device)
        self._block = _Block(self.positions[:, None])

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: _Options) -> Tensor:
        stored = self._cache.write(layer, self._slots, self.positions, k, v)
        k_BHKD, v_BHKD = (both[: len(q), :, : self._length] for both in stored)
        # Heads that share a key are laid side by side as queries, so the cache is read once.
        grouped = q.unflatten(1, (k.shape[1], -1))
        return self._block.attend(grouped, k_BHKD, v_BHKD, options).flatten(1, 2)


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def of_like_length(items: Sequence[T], length: Callable[[T], int], share: float) -> Iterator[list[T]]:
    """Groups in which each has at least this share of the longest one's length."""
    group: list[T] = []
    for item in sorted(items, key=length, reverse=True):
        if group and length(item) < share * length(group[0]):
            yield group
            group = []
        group.append(item)
    yield group


def _rule(*, mask_function: Any, use_vmap: bool = False, **_: Any) -> _Rule:
    if use_vmap:
        raise EngineError("its mask depends on more than positions")
    return _Rule(mask_function)


def _attention(
    layer: torch.nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attention_mask: object,
    *,
    layout: Packed | Step,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    for name in sorted(others.keys() - HARMLESS_OPTIONS):
        if others[name] is not None and others[name] is not False:
            raise EngineError(f"its attention takes the option {name}")
    if not isinstance(attention_mask, _Rule):
        raise EngineError("it makes its own attention mask")
    q_THD, k_THD, v_THD = (states.squeeze(0).transpose(0, 1) for states in (q, k, v))
    return layout.attend(layer, q_THD, k_THD, v_THD, _Options(attention_mask, scaling, softcap))[None], None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, _rule)
