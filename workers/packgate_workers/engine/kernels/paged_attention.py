"""One query for each row, over keys and values that are read where they lie in the cache's pages."""

import torch
import triton
import triton.language as tl
from torch import Tensor

SMALLEST_TILE = 16  # of a matrix product


def run(
    q_BHD: Tensor,
    k_PHSD: Tensor,
    v_PHSD: Tensor,
    table_BN: Tensor,
    positions_B: Tensor,
    scale: float,
    window: int,
) -> Tensor:
    _, key_heads, page_size, width = k_PHSD.shape
    q_BHD, group = q_BHD.contiguous(), q_BHD.shape[1] // key_heads
    out_BHD = torch.empty_like(q_BHD)
    tile = [max(SMALLEST_TILE, triton.next_power_of_2(size)) for size in (group, width)]
    tensors = (q_BHD, k_PHSD, v_PHSD, table_BN, positions_B, out_BHD)
    sizes = (table_BN.shape[1], key_heads, group, width, page_size)
    _attend[(len(q_BHD), key_heads)](*tensors, scale, window, *sizes, *tile, num_stages=2)
    return out_BHD


@triton.jit(do_not_specialize=["window", "table_width"], do_not_specialize_on_alignment=["positions"])
def _attend(
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    table: tl.tensor,
    positions: tl.tensor,
    outputs: tl.tensor,
    scale: tl.tensor,
    window: tl.tensor,
    table_width: tl.tensor,
    KEY_HEADS: tl.constexpr,
    GROUP: tl.constexpr,
    WIDTH: tl.constexpr,
    PAGE: tl.constexpr,
    TILE_GROUP: tl.constexpr,
    TILE_WIDTH: tl.constexpr,
) -> None:
    """For one row, and the group of heads that share one key head. The softmax is updated page by page."""
    row, key_head = tl.program_id(0), tl.program_id(1)
    last = tl.load(positions + row).to(tl.int32)
    first = tl.maximum(0, last + 1 - window)

    head, column = tl.arange(0, TILE_GROUP)[:, None], tl.arange(0, TILE_WIDTH)[None, :]
    own = ((row * KEY_HEADS + key_head) * GROUP + head) * WIDTH + column
    inside = (head < GROUP) & (column < WIDTH)
    q_GD = tl.load(queries + own, inside, 0.0)

    top_G = tl.full([TILE_GROUP], -float("inf"), tl.float32)
    total_G = tl.zeros([TILE_GROUP], tl.float32)
    out_GD = tl.zeros([TILE_GROUP, TILE_WIDTH], tl.float32)
    offset_S = tl.arange(0, PAGE)
    for nth in range(first // PAGE, last // PAGE + 1):
        page = tl.load(table + row * table_width + nth)
        seen_S = (nth * PAGE + offset_S >= first) & (nth * PAGE + offset_S <= last)
        at = ((page * KEY_HEADS + key_head) * PAGE + offset_S[:, None]) * WIDTH + column
        k_SD = tl.load(keys + at, seen_S[:, None] & (column < WIDTH), 0.0)
        v_SD = tl.load(values + at, seen_S[:, None] & (column < WIDTH), 0.0)

        scores_GS = tl.where(seen_S[None, :], tl.dot(q_GD, tl.trans(k_SD)) * scale, -float("inf"))
        higher_G = tl.maximum(top_G, tl.max(scores_GS, 1))
        weights_GS, fading_G = tl.exp(scores_GS - higher_G[:, None]), tl.exp(top_G - higher_G)
        total_G = total_G * fading_G + tl.sum(weights_GS, 1)
        out_GD = out_GD * fading_G[:, None] + tl.dot(weights_GS.to(v_SD.dtype), v_SD)
        top_G = higher_G
    tl.store(outputs + own, out_GD / total_G[:, None], inside)
