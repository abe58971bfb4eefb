"""Whole sequences in one flat row, laid out as a prefix tree: what several begin with is computed once."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from packgate_workers.engine.attention import Options, Rule
from packgate_workers.engine.cache import Cache, round_up
from packgate_workers.engine.transfers import send
from packgate_workers.engine.varlen import Ragged

# Of a block's longest sequence. Padding costs a CPU more than another call does, and a GPU less.
LEAST_FILLED = {"cpu": 0.9, "gpu": 0.7}
TOKEN_BUCKETS = 8  # from one power of two to the next, so under a ninth of a pass is padding
# The kernel is told of at least so many sequences, and so long. It costs little, and makes fewer shapes.
FEWEST_SEQUENCES, LEAST_LONGEST = 64, 512

Branch = tuple[list[int], int]  # where a sequence's tokens lie, and how many of them an earlier one has
T = TypeVar("T")


class Packed:
    def __init__(
        self, sequences: Sequence[Sequence[int]], device: str, *, fused: bool = False, bucketed: bool = False
    ) -> None:
        """`bucketed` pads a fused pass to one of a few shapes."""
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

        self.inner: Ragged | _Blocks
        if fused:
            self.inner = _ragged(tokens, positions, branches, device, bucketed=bucketed)
        else:
            self.inner = _Blocks(tokens, positions, branches, device)
        self.tokens_BT, self.positions_T = self.inner.tokens_BT, self.inner.positions_T
        self._sink: tuple[Cache, Tensor, Tensor, Tensor] | None = None

    def fill(self, cache: Cache, slots: Sequence[int]) -> None:
        """Have the forward pass store each sequence's keys and values in its slot."""
        for slot, path in zip(slots, self.paths, strict=True):
            cache.extend(slot, len(path))
        token_slots = np.repeat(slots, [len(path) for path in self.paths])
        positions = np.concatenate([np.arange(len(path)) for path in self.paths])
        sources = np.concatenate(self.paths)
        page, offset = (send(own, cache.device) for own in cache.locate(token_slots, positions))
        self._sink = (cache, page, offset, send(sources, cache.device))

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Options) -> Tensor:
        if self._sink:
            cache, page, offset, source = self._sink
            cache.write(layer, page, offset, k.index_select(0, source), v.index_select(0, source))
        return self.inner.attend(layer, q, k, v, options)


def _ragged(
    tokens: list[int], positions: list[int], branches: list[Branch], device: str, *, bucketed: bool
) -> Ragged:
    longest = round_up(max(LEAST_LONGEST, *(len(path) for path, _ in branches)), 1)
    size = round_up(len(tokens), TOKEN_BUCKETS) if bucketed else len(tokens)
    # The padding makes sequences of its own, as the kernel leaves a query of no sequence undefined.
    padding = range(len(tokens), size)
    branches = branches + [(list(padding[at : at + longest]), 0) for at in range(0, len(padding), longest)]
    keys = [place for path, _ in branches for place in path]
    if bucketed:
        keys_for_a_token = max(2, round_up(math.ceil(len(keys) / size), 1))
        keys += [size] * (size * keys_for_a_token - len(keys))
        branches += [([], 0)] * (max(FEWEST_SEQUENCES, round_up(len(branches), 1)) - len(branches))
    return Ragged(
        send([tokens + tokens[:1] * len(padding)], device),
        send(positions + [0] * len(padding), device),
        send(keys, device),
        send([0, *accumulate(len(path) - shared for path, shared in branches)], device, torch.int32),
        send([0, *accumulate(len(path) for path, _ in branches)], device, torch.int32),
        longest,
    )


class _Blocks:
    """Without the fused kernel, sequences of like length are padded for one attention call."""

    def __init__(self, tokens: list[int], positions: list[int], branches: list[Branch], device: str) -> None:
        self.tokens_BT, self.positions_T = send([tokens], device), send(positions, device)
        least_filled = LEAST_FILLED["cpu" if device == "cpu" else "gpu"]
        groups = list(of_like_length(branches, lambda branch: len(branch[0]) - branch[1], least_filled))
        self._queries = _Padding([[path[shared:] for path, shared in group] for group in groups], device)
        self._keys = _Padding([[path for path, _ in group] for group in groups], device)
        self._masks: dict[Rule, list[Tensor]] = {}
        unpad, offset = [0] * len(tokens), 0
        for group, queries in zip(groups, self._queries.places, strict=True):
            for path, shared in group:
                unpad[path[shared] : path[-1] + 1] = range(offset, offset + len(path) - shared)
                offset += queries.shape[1]
        self._unpad = send(unpad, device)

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Options) -> Tensor:
        if options.rule not in self._masks:
            self._masks[options.rule] = [
                options.rule.mask(
                    self.positions_T[queries[:, None, :, None]],
                    torch.arange(keys.shape[1], device=q.device),
                    q.dtype,
                )
                for queries, keys in zip(self._queries.places, self._keys.places, strict=True)
            ]
        masks = self._masks[options.rule]
        blocks = zip(self._queries.of(q), self._keys.of(k), self._keys.of(v), masks, strict=True)
        outputs = [_masked(*block, options).transpose(1, 2).flatten(0, 1) for block in blocks]
        return torch.cat(outputs).index_select(0, self._unpad)


def _masked(q_BHQD: Tensor, k_BHKD: Tensor, v_BHKD: Tensor, mask: Tensor, options: Options) -> Tensor:
    repeats = q_BHQD.shape[1] // k_BHKD.shape[1]
    # Only the CPU's kernel takes both a mask and keys that several heads share.
    if repeats > 1 and (options.softcap or not q_BHQD.is_cpu):
        k_BHKD, v_BHKD = k_BHKD.repeat_interleave(repeats, 1), v_BHKD.repeat_interleave(repeats, 1)
    if options.softcap:
        return (options.scores(q_BHQD, k_BHKD) + mask).softmax(-1).to(v_BHKD.dtype) @ v_BHKD
    shared = q_BHQD.shape[1] > k_BHKD.shape[1]
    return scaled_dot_product_attention(q_BHQD, k_BHKD, v_BHKD, mask, scale=options.scale, enable_gqa=shared)


class _Padding:
    """Where in the flat row each block's sequences lie."""

    def __init__(self, blocks: list[list[list[int]]], device: str) -> None:
        self.places = []
        for rows in blocks:
            width = max(map(len, rows))
            self.places.append(send([row + [0] * (width - len(row)) for row in rows], device))
        self._all = torch.cat([places.flatten() for places in self.places])

    def of(self, flat_THD: Tensor) -> list[Tensor]:
        parts = flat_THD.index_select(0, self._all).split([places.numel() for places in self.places])
        return [
            part.unflatten(0, places.shape).transpose(1, 2)
            for part, places in zip(parts, self.places, strict=True)
        ]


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
