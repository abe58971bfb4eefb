"""The keys and values of the rows being generated, in pages, so that each row takes only what it needs."""

import heapq
import math
from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from packgate_workers.engine import kernels
from packgate_workers.engine.attention import Options, Rule
from packgate_workers.engine.transfers import send

PAGE = 64  # tokens
MOST_HOLES = 1 / 16  # of the pages that a step reads


def pages_for(length: int) -> int:
    return math.ceil(length / PAGE)


class Cache:
    """Each row has a slot, which lists its pages. Page 0 and the last slot take what padding writes."""

    def __init__(self, slots: int, longest: int, pages: int, device: str, *, fused: bool = False) -> None:
        self.slots, self.device = slots, device
        self.fused = fused and not kernels.are_off()
        self._pages = pages + 1
        self._table = np.zeros((slots + 1, pages_for(longest)), np.int64)
        self._held = [0] * slots
        self._free = list(range(1, self._pages))  # a heap
        self._layers: dict[torch.nn.Module, list[Tensor]] = {}

    def extend(self, slot: int, length: int) -> None:
        """Give the slot pages for this many tokens."""
        while self._held[slot] * PAGE < length:
            self._table[slot, self._held[slot]] = heapq.heappop(self._free)
            self._held[slot] += 1

    def release(self, slot: int) -> None:
        for page in self._table[slot, : self._held[slot]].tolist():
            heapq.heappush(self._free, page)
        self._table[slot], self._held[slot] = 0, 0

    def locate(self, slots: np.ndarray, positions: np.ndarray) -> list[np.ndarray]:
        """The page of each of these tokens, and its place there."""
        nth_page, offset = np.divmod(positions, PAGE)
        return [self._table[slots, nth_page], offset]

    def write(
        self, layer: torch.nn.Module, page_T: Tensor, offset_T: Tensor, k_THD: Tensor, v_THD: Tensor
    ) -> list[Tensor]:
        """Returns all the layer's keys and values, each as (pages, heads, tokens, width)."""
        if layer not in self._layers:
            shapes = [(self._pages, new.shape[1], PAGE, new.shape[2]) for new in (k_THD, v_THD)]
            self._layers[layer] = [_zeros(shape, k_THD) for shape in shapes]
        for stored, new in zip(self._layers[layer], (k_THD, v_THD), strict=True):
            stored[page_T, :, offset_T] = new
        return self._layers[layer]

    def plan(self, slots: Sequence[int], positions: Sequence[int]) -> tuple[Tensor, Tensor]:
        """The inputs of a `Step` that feeds one token to each slot, which must have a page for it."""
        if self.fused:
            pages = self._table[slots]
        else:
            self._compact()
            pages = self._owners(slots)
        seats = np.array([slots, positions])
        rows = np.stack([*seats, *self.locate(*seats)])
        return send(rows, self.device), send(pages, self.device)

    def _owners(self, slots: Sequence[int]) -> np.ndarray:
        """For each page up to the last in use, the row that has it and the position of its first token."""
        table = self._table[slots]
        rows, nth_page = table.nonzero()
        owners = np.zeros((2, min(self._pages, round_up(int(table.max()) + 1, 8))), np.int64)
        owners[1] = table.shape[1] * PAGE  # a free page lies after every query, and so is unseen
        owners[:, table[rows, nth_page]] = rows, nth_page * PAGE
        return owners

    def _compact(self) -> None:
        """Move the last pages into the holes that finished rows left, as a step reads the holes too."""
        used = self._pages - len(self._free)
        if self._table.max() < used * (1 + MOST_HOLES):
            return
        beyond = self._table >= used
        sources, holes = self._table[beyond], [page for page in self._free if page < used]
        self._table[beyond], self._free = holes, list(range(used, self._pages))
        source_N, hole_N = send(sources, self.device), send(holes, self.device)
        for layer in self._layers.values():
            for stored in layer:
                stored.index_copy_(0, hole_N, stored.index_select(0, source_N))


class Step:
    """One new token for each of some slots. All that changes from step to step is in its tensors."""

    def __init__(self, cache: Cache, tokens_B: Tensor, rows: Tensor, pages: Tensor) -> None:
        self._cache, self._pages, self.tokens_BT = cache, pages, tokens_B[None]
        _, self.positions_T, self._page_B, self._offset_B = rows.unbind()
        self._masks: dict[Rule, Tensor] = {}

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Options) -> Tensor:
        stored = self._cache.write(layer, self._page_B, self._offset_B, k, v)
        if not self._cache.fused:
            k_PHSD, v_PHSD = (own[: self._pages.shape[1]] for own in stored)
            return self._page_by_page(q, k_PHSD, v_PHSD, options)
        window = options.rule.window or self._pages.shape[1] * PAGE
        return through_table(q, *stored, self._pages, self.positions_T, options.scale, window)

    def _page_by_page(self, q_BHD: Tensor, k_PHSD: Tensor, v_PHSD: Tensor, options: Options) -> Tensor:
        """Each page meets its row's query where it lies. One softmax then spans all the row's pages."""
        row_P, first_P = self._pages.unbind()
        if options.rule not in self._masks:
            keys = first_P[:, None, None, None] + torch.arange(k_PHSD.shape[2], device=first_P.device)
            queries = self.positions_T[row_P, None, None, None]
            self._masks[options.rule] = options.rule.mask(queries, keys, torch.float32)

        # The G heads that share a key are laid side by side as queries, so the cache is read once.
        q_BHGD = q_BHD.unflatten(1, (k_PHSD.shape[1], -1))
        scores_PHGS = options.scores(q_BHGD.index_select(0, row_P), k_PHSD).add_(self._masks[options.rule])
        top_PHG1 = scores_PHGS.amax(-1, keepdim=True)
        row_PHG1 = row_P[:, None, None, None].expand_as(top_PHG1)
        zero_BHG1 = top_PHG1.new_zeros(*q_BHGD.shape[:-1], 1)
        top_BHG1 = zero_BHG1.scatter_reduce(0, row_PHG1, top_PHG1, "amax", include_self=False)
        weights_PHGS = scores_PHGS.sub_(top_BHG1.gather(0, row_PHG1)).exp_()
        total_BHG1 = zero_BHG1.scatter_add(0, row_PHG1, weights_PHGS.sum(-1, keepdim=True))

        shares_PHGS = weights_PHGS.div_(total_BHG1.gather(0, row_PHG1)).to(v_PHSD.dtype)
        parts_PF = (shares_PHGS @ v_PHSD).flatten(1).float()
        out_BF = parts_PF.new_zeros(len(q_BHD), parts_PF.shape[1]).index_add_(0, row_P, parts_PF)
        return out_BF.to(v_PHSD.dtype).view(*q_BHD.shape[:2], -1)


@partial(kernels.Kernel, "paged_attention")
def through_table(
    q_BHD: Tensor,
    k_PHSD: Tensor,
    v_PHSD: Tensor,
    table_BN: Tensor,
    positions_B: Tensor,
    scale: float,
    window: int,
) -> Tensor:
    """Each row's query meets the last `window` keys up to its position, in the pages that it lists."""
    k_BHKD, v_BHKD = (pages[table_BN].transpose(1, 2).flatten(2, 3) for pages in (k_PHSD, v_PHSD))
    behind_B11K = positions_B[:, None, None, None] - torch.arange(k_BHKD.shape[2], device=q_BHD.device)
    seen_B11K = (behind_B11K >= 0) & (behind_B11K < window)
    out_BH1D = scaled_dot_product_attention(
        q_BHD[:, :, None], k_BHKD, v_BHKD, seen_B11K, scale=scale, enable_gqa=True
    )
    return out_BH1D[:, :, 0]


def round_up(count: int, steps: int) -> int:
    """To one of `steps` sizes between each power of two and the next, so that few shapes occur."""
    step = max(1, (1 << count.bit_length()) // (2 * steps))
    return math.ceil(count / step) * step


def _zeros(shape: tuple[int, ...], like: Tensor) -> Tensor:
    if not like.is_cpu:
        return like.new_zeros(shape)
    # NumPy's zeros take memory only as they are written, and most rows end before their limit.
    size = math.prod(shape) * like.element_size()
    memory = torch.from_numpy(np.zeros(size + 64, np.uint8))
    aligned = memory[-memory.data_ptr() % 64 :][:size]
    return aligned.view(like.dtype).view(shape)
