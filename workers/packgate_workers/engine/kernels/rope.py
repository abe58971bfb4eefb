"""Rotary position embedding. Its gradient is the same turn, backwards."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor


def run(x_THD: Tensor, cos_TD: Tensor, sin_TD: Tensor) -> Tensor:
    turned_THD: Tensor = _Rope.apply(x_THD, cos_TD.contiguous(), sin_TD.contiguous())
    return turned_THD


class _Rope(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x_THD: Tensor, cos_TD: Tensor, sin_TD: Tensor) -> Tensor:
        ctx.save_for_backward(cos_TD, sin_TD)
        return _turned(x_THD.contiguous(), cos_TD, sin_TD, 1.0)

    @staticmethod
    def backward(ctx: Any, gradient_THD: Tensor) -> tuple[Tensor | None, ...]:
        cos_TD, sin_TD = ctx.saved_tensors
        return _turned(gradient_THD.contiguous(), cos_TD, sin_TD, -1.0), None, None


def _turned(x_THD: Tensor, cos_TD: Tensor, sin_TD: Tensor, direction: float) -> Tensor:
    tokens, heads, width = x_THD.shape
    out_THD = torch.empty_like(x_THD)
    tile = (triton.next_power_of_2(heads), triton.next_power_of_2(width // 2))
    _turn[(tokens,)](x_THD, cos_TD, sin_TD, out_THD, direction, heads, width // 2, *tile)
    return out_THD


@triton.jit
def _turn(
    inputs: tl.tensor,
    cosines: tl.tensor,
    sines: tl.tensor,
    outputs: tl.tensor,
    direction: tl.tensor,
    HEADS: tl.constexpr,
    HALF: tl.constexpr,
    TILE_HEADS: tl.constexpr,
    TILE_HALF: tl.constexpr,
) -> None:
    token = tl.program_id(0).to(tl.int64)
    head, pair = tl.arange(0, TILE_HEADS)[:, None], tl.arange(0, TILE_HALF)[None, :]
    cos = tl.load(cosines + token * 2 * HALF + pair, pair < HALF).to(tl.float32)
    sin = tl.load(sines + token * 2 * HALF + pair, pair < HALF).to(tl.float32) * direction

    at, inside = (token * HEADS + head) * 2 * HALF + pair, (head < HEADS) & (pair < HALF)
    first = tl.load(inputs + at, inside).to(tl.float32)
    second = tl.load(inputs + at + HALF, inside).to(tl.float32)
    tl.store(outputs + at, first * cos - second * sin, inside)
    tl.store(outputs + at + HALF, second * cos + first * sin, inside)
