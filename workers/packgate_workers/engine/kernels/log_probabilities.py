"""Some tokens' log-probabilities in fp32, from logits that are never widened in memory."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

BLOCK = 4096


def run(logits_NV: Tensor, tokens_NK: Tensor) -> Tensor:
    log_p_NK: Tensor = _LogProbabilities.apply(logits_NV.contiguous(), tokens_NK)
    return log_p_NK


class _LogProbabilities(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, logits_NV: Tensor, tokens_NK: Tensor) -> Tensor:
        rows, vocabulary = logits_NV.shape
        normaliser_N1 = logits_NV.new_empty(rows, 1, dtype=torch.float32)
        _log_sum_exp[(rows,)](logits_NV, normaliser_N1, vocabulary, BLOCK, num_warps=8)
        log_p_NK = logits_NV.gather(1, tokens_NK) - normaliser_N1
        ctx.save_for_backward(logits_NV, normaliser_N1, tokens_NK, log_p_NK)
        return log_p_NK

    @staticmethod
    def backward(ctx: Any, gradient_NK: Tensor) -> tuple[Tensor | None, ...]:
        logits_NV, normaliser_N1, tokens_NK, log_p_NK = ctx.saved_tensors
        rows, vocabulary = logits_NV.shape
        factor_N1, gradient_NV = -gradient_NK.sum(1, keepdim=True), torch.empty_like(logits_NV)
        grid = (rows, triton.cdiv(vocabulary, BLOCK))
        _scaled_softmax[grid](logits_NV, normaliser_N1, factor_N1, gradient_NV, vocabulary, BLOCK)

        # At the tokens themselves two terms nearly cancel, so they are added before they are rounded.
        same_NKK = tokens_NK[:, :, None] == tokens_NK[:, None, :]
        own_NK = (same_NKK * gradient_NK[:, None, :]).sum(-1) + factor_N1 * log_p_NK.exp()
        return gradient_NV.scatter_(1, tokens_NK, own_NK.to(gradient_NV.dtype)), None


@triton.jit
def _log_sum_exp(
    logits: tl.tensor, normalisers: tl.tensor, VOCABULARY: tl.constexpr, BLOCK: tl.constexpr
) -> None:
    row = tl.program_id(0).to(tl.int64)
    top, total = -1e30, 0.0
    for start in range(0, VOCABULARY, BLOCK):
        at = start + tl.arange(0, BLOCK)
        some = tl.load(logits + row * VOCABULARY + at, at < VOCABULARY, -float("inf")).to(tl.float32)
        higher = tl.maximum(top, tl.max(some))
        total = total * tl.exp(top - higher) + tl.sum(tl.exp(some - higher))
        top = higher
    tl.store(normalisers + row, top + tl.log(total))


@triton.jit
def _scaled_softmax(
    logits: tl.tensor,
    normalisers: tl.tensor,
    factors: tl.tensor,
    outputs: tl.tensor,
    VOCABULARY: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    at = tl.program_id(1) * BLOCK + tl.arange(0, BLOCK)
    some = tl.load(logits + row * VOCABULARY + at, at < VOCABULARY).to(tl.float32)
    scaled = tl.exp(some - tl.load(normalisers + row)) * tl.load(factors + row)
    tl.store(outputs + row * VOCABULARY + at, scaled, at < VOCABULARY)
