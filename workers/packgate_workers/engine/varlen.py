"""Attention over sequences of different lengths by torch's fused kernel: no mask, and no repeated keys.

The kernel runs only on a GPU, in half precision. `_plain` states what it computes. That lets the same
layouts run anywhere, and is what the kernel is compared with before it is used.
"""

from functools import cache
from itertools import accumulate
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention.varlen import varlen_attn
from torch.nn.functional import pad, scaled_dot_product_attention

from packgate_workers.engine import EngineError
from packgate_workers.engine.attention import Options
from packgate_workers.engine.precision import HALVES

PAGE = 256  # tokens. The kernel reads a cache only in pages of a multiple of this.
TOLERANCE = 0.03  # of the norm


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
        return attend(q, k_KHD, v_KHD, *starts, self.longest, self.longest, options=options)


def attend(q: Tensor, k: Tensor, v: Tensor, *sequences: Any, options: Options, **pages: Tensor) -> Tensor:
    """The other arguments are those of `varlen_attn`."""
    if options.softcap:
        raise EngineError("it caps its attention scores")
    kernel: Any = _plain
    if q.is_cuda and q.dtype in HALVES:
        check_kernel(q.shape[1], k.shape[-2], k.shape[-1], q.dtype, q.device)
        kernel = varlen_attn
    left = options.rule.window - 1 if options.rule.window else -1
    out_THD: Tensor = kernel(
        q, k, v, *sequences, scale=options.scale, window_size=(left, 0), enable_gqa=True, **pages
    )
    return out_THD


def _plain(
    q_THD: Tensor,
    k: Tensor,
    v: Tensor,
    query_starts: Tensor,
    key_starts: Tensor,
    *_: int,
    scale: float,
    window_size: tuple[int, int],
    enable_gqa: bool,
    seqused_k: Tensor | None = None,
    block_table: Tensor | None = None,
) -> Tensor:
    key_ends = key_starts[1:] if seqused_k is None else key_starts[:-1] + seqused_k
    if block_table is not None:
        k, v = (pages[block_table].flatten(0, 2) for pages in (k, v))
    queries_T, keys_K = (torch.arange(len(own), device=own.device) for own in (q_THD, k))
    sequence_T = (queries_T[:, None] >= query_starts[1:]).sum(1)
    own_key_T = (key_ends - query_starts[1:])[sequence_T] + queries_T
    seen_TK = (keys_K >= key_starts[sequence_T, None]) & (keys_K <= own_key_T[:, None])
    if window_size[0] >= 0:
        seen_TK &= keys_K >= own_key_T[:, None] - window_size[0]
    q_BHTD, k_BHKD, v_BHKD = (own.transpose(0, 1)[None] for own in (q_THD, k, v))
    out_BHTD = scaled_dot_product_attention(
        q_BHTD, k_BHKD, v_BHKD, seen_TK, scale=scale, enable_gqa=enable_gqa
    )
    return out_BHTD[0].transpose(0, 1)


@cache
@torch.inference_mode(False)
@torch.enable_grad()
def check_kernel(heads: int, key_heads: int, width: int, dtype: torch.dtype, device: torch.device) -> None:
    """Compare it with `_plain` on heads of this shape, in each way in which the engine calls it."""
    generator = torch.Generator(device).manual_seed(0)

    def random(*shape: int) -> Tensor:
        return torch.randn(*shape, width, generator=generator, dtype=dtype, device=device).requires_grad_()

    def integers(values: list[Any]) -> Tensor:
        return torch.tensor(values, dtype=torch.int32, device=device)

    def starts(*lengths: int) -> Tensor:
        return integers([0, *accumulate(lengths)])

    q, k, v = random(150, heads), random(190, key_heads), random(190, key_heads)
    upstream, pages = random(150, heads), random(2, 4, key_heads, PAGE).detach().transpose(2, 3)
    table = {"seqused_k": integers([PAGE + 5, 3]), "block_table": integers([[3, 1], [2, 0]])}

    def results(kernel: Any, left: int) -> list[Tensor]:
        shared = {"scale": 0.7 * width**-0.5, "window_size": (left, 0), "enable_gqa": True}
        packed = kernel(q, k, v, starts(140, 3, 7, 0), starts(140, 43, 7, 0), 256, 256, **shared)
        sequences = (starts(1, 1), starts(2 * PAGE, 2 * PAGE), 1, 2 * PAGE)
        step = kernel(q[:2].detach(), *pages, *sequences, **shared, **table)
        return [packed, step, *torch.autograd.grad(packed, (q, k, v), upstream)]

    for left in (-1, 4):
        for found, expected in zip(results(varlen_attn, left), results(_plain, left), strict=True):
            if not (found - expected).float().norm() <= TOLERANCE * expected.float().norm():
                raise EngineError("the fused kernel differs from plain attention")
