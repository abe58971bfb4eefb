"""`silu(gate) * up`, in one pass over memory each way."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 1024


def run(gate: Tensor, up: Tensor) -> Tensor:
    product: Tensor = _Gate.apply(gate.contiguous(), up.contiguous())
    return product


class _Gate(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, gate: Tensor, up: Tensor) -> Tensor:
        ctx.save_for_backward(gate, up)
        product = torch.empty_like(gate)
        _forward[(triton.cdiv(gate.numel(), BLOCK),)](gate, up, product, gate.numel(), BLOCK)
        return product

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        gate, up = ctx.saved_tensors
        to_gate, to_up = torch.empty_like(gate), torch.empty_like(up)
        blocks = triton.cdiv(gate.numel(), BLOCK)
        _backward[(blocks,)](gate, up, gradient.contiguous(), to_gate, to_up, gate.numel(), BLOCK)
        return to_gate, to_up


@triton.jit
def _forward(
    gates: tl.tensor, ups: tl.tensor, products: tl.tensor, count: tl.tensor, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(gates + at, at < count).to(tl.float32)
    up = tl.load(ups + at, at < count).to(tl.float32)
    tl.store(products + at, gate * tl.sigmoid(gate) * up, at < count)


@triton.jit
def _backward(
    gates: tl.tensor,
    ups: tl.tensor,
    gradients: tl.tensor,
    to_gates: tl.tensor,
    to_ups: tl.tensor,
    count: tl.tensor,
    BLOCK: tl.constexpr,
) -> None:
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    gate = tl.load(gates + at, at < count).to(tl.float32)
    up = tl.load(ups + at, at < count).to(tl.float32)
    gradient = tl.load(gradients + at, at < count).to(tl.float32)
    opening = tl.sigmoid(gate)
    tl.store(to_gates + at, gradient * up * opening * (1 + gate * (1 - opening)), at < count)
    tl.store(to_ups + at, gradient * gate * opening, at < count)
