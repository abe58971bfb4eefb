"""Attention over sequences of different lengths by torch's fused kernel: no mask, and no repeated keys.

The kernel runs only on a GPU, in half precision. `_plain` states what it computes. That lets the same
layouts run anywhere, and is what the kernel is compared with before it is used.
"""

from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad, scaled_dot_product_attention

from packgate_workers.engine import EngineError
from packgate_workers.engine.attention import Options
from packgate_workers.engine.kernels import with_gradients
from packgate_workers.engine.precision import HALVES, agree


class Ragged(NamedTuple):
    """A packed pass as the kernel takes it. A sequence's queries are the last of its keys."""

    tokens_BT: Tensor
    positions_T: Tensor
    keys_K: Tensor  # where each sequence's tokens lie, one sequence after another. Padding is T.
    query_starts: Tensor
    key_starts: Tensor
    longest: int

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Options) -> Tensor:
        # The kernel leaves the gradient of a key of no sequence undefined. It goes to an added row.
        k_KHD, v_KHD = (pad(own, (0, 0, 0, 0, 0, 1)).index_select(0, self.keys_K) for own in (k, v))
        starts = (self.query_starts, self.key_starts)
        return _attend(q, k_KHD, v_KHD, *starts, self.longest, options=options)


def _attend(q: Tensor, k: Tensor, v: Tensor, *sequences: Any, options: Options) -> Tensor:
    if options.softcap:
        raise EngineError("it caps its attention scores")
    kernel: Any = _plain
    if q.is_cuda and q.dtype in HALVES:
        check_kernel(q.shape[1], k.shape[1], k.shape[2], q.dtype, q.device)
        kernel = _flash
    out_THD: Tensor = kernel(q, k, v, *sequences, options.scale, options.rule.window)
    return out_THD


def _flash(
    q_THD: Tensor,
    k_KHD: Tensor,
    v_KHD: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    longest: int,
    scale: float,
    window: int | None,
) -> Tensor:
    """The operator under torch's `varlen_attn`, whose own arguments change from release to release."""
    out_THD: Tensor = torch.ops.aten._flash_attention_forward(
        *(q_THD, k_KHD, v_KHD, query_starts, key_starts, longest, longest),
        dropout_p=0.0,
        is_causal=True,
        return_debug_mask=False,
        scale=scale,
        window_size_left=window - 1 if window else -1,
        window_size_right=0,
    )[0]
    return out_THD


def _plain(
    q_THD: Tensor,
    k_KHD: Tensor,
    v_KHD: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    longest: int,
    scale: float,
    window: int | None,
) -> Tensor:
    queries_T, keys_K = (torch.arange(len(own), device=own.device) for own in (q_THD, k_KHD))
    sequence_T = (queries_T[:, None] >= query_starts[1:]).sum(1)
    own_key_T = (key_starts[1:] - query_starts[1:])[sequence_T] + queries_T
    seen_TK = (keys_K >= key_starts[sequence_T, None]) & (keys_K <= own_key_T[:, None])
    seen_TK &= keys_K > own_key_T[:, None] - (window or longest)
    q_BHTD, k_BHKD, v_BHKD = (own.transpose(0, 1)[None] for own in (q_THD, k_KHD, v_KHD))
    out_BHTD = scaled_dot_product_attention(q_BHTD, k_BHKD, v_BHKD, seen_TK, scale=scale, enable_gqa=True)
    return out_BHTD[0].transpose(0, 1)


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def check_kernel(heads: int, key_heads: int, width: int, dtype: torch.dtype, device: torch.device) -> None:
    """Compare it with `_plain` on heads of this shape, with a shared start and with an empty sequence."""
    generator = torch.Generator(device).manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(*shape, width, generator=generator, dtype=dtype, device=device).requires_grad_()

    def starts(*lengths: int) -> Tensor:
        return torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=device)

    states = (random(150, heads), random(190, key_heads), random(190, key_heads))
    for window in (None, 5):
        arguments = (*states, starts(140, 3, 7, 0), starts(140, 43, 7, 0), 256, 0.7 * width**-0.5, window)
        if not all(map(agree, with_gradients(_flash, arguments), with_gradients(_plain, arguments))):
            raise EngineError("the fused kernel differs from plain attention")
