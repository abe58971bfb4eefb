"""Attention over tokens that lie in one flat row, with no padding.

In most decoders every other layer treats tokens one by one. So a single attention function,
registered with transformers, lets them run packed sequences, share their common prefixes, and
decode from a cache of pages. It hands the work to the layout of the pass: see `packed`, `varlen` and
`cache`. `probe` finds out whether a model is one of them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

from packgate_workers.engine import EngineError

NAME = "packgate"

# What else a model hands to its attention, and changes nothing. The window is in the mask too.
HARMLESS_OPTIONS = {"dropout", "is_causal", "position_ids", "sliding_window", "return_dict", "logits_to_keep"}


@dataclass(frozen=True, eq=False)
class Rule:
    """Takes the place of a mask: the model's own function of (row, head, query, key) positions."""

    sees: Callable[[int, int, Tensor, Tensor], Tensor]
    window: int | None  # how many keys a query sees at most

    def mask(self, query_positions: Tensor, key_positions: Tensor, dtype: torch.dtype) -> Tensor:
        """What is added to the scores."""
        seen = self.sees(0, 0, query_positions, key_positions)
        return torch.full_like(seen, -torch.inf, dtype=dtype).masked_fill(seen, 0)


@dataclass(frozen=True)
class Options:
    rule: Rule
    scale: float
    softcap: float | None

    def scores(self, q_QD: Tensor, k_KD: Tensor) -> Tensor:
        """In fp32. The scale comes first, as the bare product can overflow fp16."""
        scores_QK = ((q_QD * self.scale) @ k_KD.mT).float()
        return (scores_QK / self.softcap).tanh() * self.softcap if self.softcap else scores_QK


class Flat(Protocol):
    """The layout of one pass: its tokens in a batch of one row, and which of them see each other."""

    @property
    def tokens_BT(self) -> Tensor: ...

    @property
    def positions_T(self) -> Tensor: ...

    def attend(self, layer: torch.nn.Module, q: Tensor, k: Tensor, v: Tensor, options: Options) -> Tensor:
        """Each tensor's shape is (tokens, heads, width)."""


def _rule(*, mask_function: Any, use_vmap: bool = False, local_size: int | None = None, **_: Any) -> Rule:
    if use_vmap:
        raise EngineError("its mask depends on more than positions")
    return Rule(mask_function, local_size)


def _attention(
    layer: torch.nn.Module,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attention_mask: object,
    *,
    layout: Flat | None = None,
    scaling: float | None = None,
    softcap: float | None = None,
    **others: Any,
) -> tuple[Tensor, None]:
    if layout is None:
        raise EngineError("its layers do not pass options on to their attention")
    for name, value in others.items():
        if name not in HARMLESS_OPTIONS and value is not None and value is not False:
            raise EngineError(f"its attention takes the option {name}")
    if not isinstance(attention_mask, Rule):
        raise EngineError("it makes its own attention mask")
    q_THD, k_THD, v_THD = (states.squeeze(0).transpose(0, 1) for states in (q, k, v))
    options = Options(attention_mask, scaling or q.shape[-1] ** -0.5, softcap)
    return layout.attend(layer, q_THD, k_THD, v_THD, options)[None], None


AttentionInterface.register(NAME, _attention)
AttentionMaskInterface.register(NAME, _rule)
