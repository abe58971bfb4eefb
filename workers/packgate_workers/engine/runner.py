"""The one seam between the engine and a network: how rows are batched, and how the network is called.

The right answer for a row is what transformers gives for that row alone, and "one row" computes
just that. Each other path is faster, and is taken only where `probe` finds that it gives the same.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from transformers import LogitsProcessorList, StoppingCriteriaList
from transformers.utils import ModelOutput

from packgate_workers.engine import attention
from packgate_workers.engine.attention import Flat
from packgate_workers.engine.packed import Packed, of_like_length
from packgate_workers.engine.transfers import send

LEAST_FILLED = 0.7  # of a padded batch's longest row
# What configs call how many keys sparse attention keeps. Which of equal keys it drops depends on padding.
KEPT_KEYS = ("index_topk", "indexer_budget", "keep_window_size")

T = TypeVar("T")
# From a batch's logits to each row's next token, or to None when the batch is done.
Advance = Callable[[Tensor], list[int] | None]


class Completed(Protocol):
    @property
    def prompt(self) -> list[int]: ...

    @property
    def completion(self) -> list[int]: ...


class Row(NamedTuple):
    prompt: list[int]
    completion: list[int]


class Padded:
    """Sequences padded on the right, where no causal model reads the padding, whatever it does with masks."""

    def __init__(self, sequences: Sequence[list[int]], device: str) -> None:
        self.sequences = sequences
        self.tokens_BT, self.mask_BT = _padded(sequences, device, "right")
        width = self.tokens_BT.shape[1]
        self.paths = [
            list(range(row * width, row * width + len(sequence))) for row, sequence in enumerate(sequences)
        ]


Layout = Packed | Padded
Forward = Callable[[Layout], Tensor]  # stands in for `Runner.forward`


@dataclass(frozen=True)
class Runner:
    network: Any
    own_attention: str  # the implementation that transformers chose for it
    path: Literal["packed", "padded", "same length", "one row"] = "one row"
    # Whether the output layer can run apart from the rest, so that only a few logits exist at a time.
    head_apart: bool = False
    fused: bool = False  # whether packed attention goes through `varlen`
    lean_layers: bool = False  # whether packed generation goes through `lean`
    # A call with more tokens than this in any row computes all its rows in another way.
    switch: float = math.inf
    reason: str = ""  # why it is not on the fastest path

    def describe(self) -> dict[str, str]:
        reason = self.reason
        if self.path == "packed" and self.switch < math.inf:
            reason += (
                f" Rows that may pass {self.switch:,} tokens are not packed, as it computes otherwise there."
            )
        found = {"path": self.path, "path_reason": reason.strip(), "attention": "fused" if self.fused else ""}
        return {name: value for name, value in found.items() if value}

    def packs(self, length: int) -> bool:
        return self.path == "packed" and length <= self.switch

    def compatible(self, rows: Sequence[T], length: Callable[[T], int], growth: int = 0) -> list[list[T]]:
        """Groups of rows that may share a batch of the model's own, in which each may grow by some tokens."""
        if self.path == "one row":
            return [[row] for row in rows]
        groups: dict[int | None, list[T]] = {}
        for row in rows:
            pads = self.path != "same length" and length(row) + growth <= self.switch
            groups.setdefault(None if pads else length(row), []).append(row)
        return list(groups.values())

    def pack(self, sequences: Sequence[Sequence[int]]) -> Packed:
        """Passes with a gradient come again and again in training, so their shapes are kept few."""
        return Packed(sequences, self.network.device.type, fused=self.fused, bucketed=torch.is_grad_enabled())

    def logits(self, rows: Sequence[Completed], forward: Forward | None = None) -> Tensor:
        """The fp32 logits that predict the completions' tokens, row after row."""
        return self.head(self.states(rows, forward))

    def states(self, rows: Sequence[Completed], forward: Forward | None = None) -> Tensor:
        """The last states that predict the completions' tokens. `head` turns any of them into logits."""
        by_row: dict[int, Tensor] = {}
        for indices, layout in self._layouts([row.prompt + row.completion[:-1] for row in rows]):
            paths = zip(indices, layout.paths, strict=True)
            places = [path[len(rows[index].prompt) - 1 :] for index, path in paths]
            states_ND = self.states_at(layout, [place for own in places for place in own], forward)
            by_row |= zip(indices, states_ND.split([len(own) for own in places]), strict=True)
        return torch.cat([by_row[index] for index in range(len(rows))])

    def states_at(self, layout: Layout, places: Sequence[int], forward: Forward | None = None) -> Tensor:
        states_TD = (forward or self.forward)(layout).flatten(0, 1)
        return states_TD.index_select(0, send(places, states_TD.device))

    def forward(self, layout: Padded | Flat) -> Tensor:
        """Every token's last state. Where the head cannot run apart, that is its logits."""
        inputs = self._inputs(layout)
        if self.head_apart:
            states_BTD: Tensor = self._decoder(**inputs).last_hidden_state
            return states_BTD
        logits_BTV: Tensor = self.network(**inputs).logits
        return logits_BTV

    def head(self, states_ND: Tensor) -> Tensor:
        """The fp32 logits."""
        return self.narrow_head(states_ND).float()

    def narrow_head(self, states_ND: Tensor) -> Tensor:
        """The logits in the network's dtype, through its own code, as some scale or cap them."""
        if not self.head_apart:
            return states_ND
        decoder, any_token = self._decoder, states_ND.new_zeros(1, 1, dtype=torch.long)
        decoder.forward = lambda *_, **__: _Decoded(last_hidden_state=states_ND[None])
        try:
            logits_BNV: Tensor = self.network(input_ids=any_token, use_cache=False).logits
        finally:
            del decoder.forward
        return logits_BNV.squeeze(0)

    def step(self, layout: Flat) -> Tensor:
        """The fp32 logits after each token."""
        logits_BTV: Tensor = self.network(**self._inputs(layout)).logits
        return logits_BTV.squeeze(0).float()

    def decode(self, prompts: Sequence[list[int]], steps: int, advance: Advance) -> None:
        """Run the model's own `generate`, with its own cache, and have `advance` choose the tokens."""
        tokens_BT, mask_BT = _padded(prompts, self.network.device, "left")
        done = torch.zeros(len(prompts), dtype=torch.bool, device=tokens_BT.device)

        def force(_: Tensor, logits_BV: Tensor) -> Tensor:
            chosen = advance(logits_BV)
            if chosen is None:
                done.fill_(True)
                return logits_BV
            return torch.zeros_like(logits_BV).scatter_(1, send(chosen, done.device)[:, None], 1)

        self._attend_with(self.own_attention)
        self.network.generate(
            input_ids=tokens_BT,
            attention_mask=mask_BT,
            max_new_tokens=steps,
            logits_processor=LogitsProcessorList([force]),
            stopping_criteria=StoppingCriteriaList([lambda *_, **__: done]),
            # A pack's own settings would else be applied a second time.
            repetition_penalty=1.0,
            eos_token_id=None,
        )

    @property
    def _decoder(self) -> Any:
        found = self.network.get_decoder()
        return getattr(found, "model", found)  # Llama 4 gives a model that still has its head

    def _layouts(self, sequences: list[list[int]]) -> Iterator[tuple[Sequence[int], Layout]]:
        """Each forward pass, and which sequences it has.

        They are all packed or none is, since a backward pass may compute their attention again.
        """
        indices, device = range(len(sequences)), self.network.device.type
        if self.packs(max(map(len, sequences))):
            yield indices, self.pack(sequences)
            return
        for group in self.compatible(indices, lambda index: len(sequences[index])):
            for batch in of_like_length(group, lambda index: len(sequences[index]), LEAST_FILLED):
                yield batch, Padded([sequences[index] for index in batch], device)

    def _inputs(self, layout: Padded | Flat) -> dict[str, Any]:
        inputs = {"input_ids": layout.tokens_BT, "use_cache": False}
        if isinstance(layout, Padded):
            self._attend_with(self.own_attention)
            return inputs | {"attention_mask": layout.mask_BT}
        self._attend_with(attention.NAME)
        # Without a mask, transformers would look for packed sequences itself, and change its rule.
        mask_BT = torch.ones_like(layout.tokens_BT, dtype=torch.bool)
        return inputs | {
            "attention_mask": mask_BT,
            "position_ids": layout.positions_T[None],
            "layout": layout,
        }

    def _attend_with(self, implementation: str) -> None:
        config = self.network.config.get_text_config()
        if config._attn_implementation != implementation:
            config._attn_implementation = implementation


@dataclass
class _Decoded(ModelOutput):  # type: ignore[misc]
    """Passes for any decoder's output. Whatever it was not given is None."""

    last_hidden_state: Tensor

    def __getattr__(self, name: str) -> None:
        return None


def plain_runner(network: Any) -> Runner:
    config = network.config.get_text_config()
    switches = [
        rope["original_max_position_embeddings"]
        for rope in _ropes(config)
        if rope.get("rope_type") == "longrope" or "long_mscale" in rope
    ]
    # Dynamic RoPE changes only past the context, which no row is allowed to cross.
    switches += filter(None, (getattr(config, name, None) for name in KEPT_KEYS))
    return Runner(network, config._attn_implementation, switch=min(switches, default=math.inf))


def _ropes(config: Any) -> list[dict[str, Any]]:
    """The RoPE parameters of the model, or of each type of layer."""
    parameters = getattr(config, "rope_parameters", None) or {}
    return [parameters, *(own for own in parameters.values() if isinstance(own, dict))]


def _padded(rows: Sequence[list[int]], device: str, side: str) -> tuple[Tensor, Tensor]:
    """The tokens, and the mask that is 1 where they are no padding."""
    width = max(map(len, rows))

    def pad(row: list[int]) -> list[int]:
        padding = [0] * (width - len(row))
        return padding + row if side == "left" else row + padding

    return send([pad(row) for row in rows], device), send([pad([1] * len(row)) for row in rows], device)
