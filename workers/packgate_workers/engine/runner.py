"""The one seam between the engine and a network: how rows are batched, and how the network is called.

The right answer for a row is what transformers gives for that row alone, and "one row" computes
just that. Each other path is faster, and is taken only where `probe` finds that it gives the same.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, Protocol, TypeVar

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import LogitsProcessorList, StoppingCriteriaList

from packgate_workers.engine import attention
from packgate_workers.engine.attention import Packed, Step, of_like_length

LEAST_FILLED = 0.7  # of a padded batch's longest row

T = TypeVar("T")
Head = Callable[[Tensor], Tensor]  # from states to fp32 logits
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
Around = Callable[[Layout], AbstractContextManager[Any]]  # wraps each forward pass


@dataclass(frozen=True)
class Runner:
    network: Any
    own_attention: str  # the implementation that transformers chose for it
    path: Literal["packed", "padded", "same length", "one row"] = "one row"
    # Whether the output layer can run apart from the rest, so that only a few logits exist at a time.
    head_apart: bool = False
    # A call with more tokens than this in any row takes other RoPE frequencies for all its rows.
    rope_switch: float = math.inf
    reason: str = ""  # why it is not packed

    def describe(self) -> dict[str, str]:
        reason = self.reason
        if self.path == "packed" and self.rope_switch < math.inf:
            reason = f"Rows that may pass {self.rope_switch:,} tokens are not packed, as RoPE changes there."
        return {"path": self.path, "path_reason": reason} if reason else {"path": self.path}

    def packs(self, length: int) -> bool:
        return self.path == "packed" and length <= self.rope_switch

    def compatible(self, rows: Sequence[T], length: Callable[[T], int], growth: int = 0) -> list[list[T]]:
        """Groups of rows that may share a batch of the model's own, in which each may grow by some tokens."""
        if self.path == "one row":
            return [[row] for row in rows]
        groups: dict[int | None, list[T]] = {}
        for row in rows:
            pads = self.path != "same length" and length(row) + growth <= self.rope_switch
            groups.setdefault(None if pads else length(row), []).append(row)
        return list(groups.values())

    def logits(self, rows: Sequence[Completed], around: Around = nullcontext) -> Tensor:
        """The fp32 logits that predict the completions' tokens, row after row."""
        states_ND, head = self.states(rows, around)
        return head(states_ND)

    def states(self, rows: Sequence[Completed], around: Around = nullcontext) -> tuple[Tensor, Head]:
        """The last states that predict the completions' tokens, and what turns any of them into logits."""
        by_row: dict[int, Tensor] = {}
        for indices, layout in self._layouts([row.prompt + row.completion[:-1] for row in rows]):
            paths = zip(indices, layout.paths, strict=True)
            places = [path[len(rows[index].prompt) - 1 :] for index, path in paths]
            with around(layout):
                states_ND, head = self.states_at(layout, [place for own in places for place in own])
            by_row |= zip(indices, states_ND.split([len(own) for own in places]), strict=True)
        return torch.cat([by_row[index] for index in range(len(rows))]), head

    def states_at(self, layout: Layout, places: Sequence[int]) -> tuple[Tensor, Head]:
        at_N = layout.tokens_BT.new_tensor(places)
        if not self.head_apart:
            return self._forward(layout).flatten(0, 1)[at_N], Tensor.float
        decoder, caught = self.network.get_decoder(), []

        def catch(_: Any, __: Any, output: Any) -> Any:
            caught.append(output)
            return type(output)(last_hidden_state=output.last_hidden_state[:1, :0])

        with decoder.register_forward_hook(catch):
            self._forward(layout)
        (output,) = caught
        kind, any_token = type(output), layout.tokens_BT[:1, :1]

        def head(states_ND: Tensor) -> Tensor:
            # Through the network's own code, as some scale or cap their logits.
            decoder.forward = lambda *_, **__: kind(last_hidden_state=states_ND[None])
            try:
                logits_BNV: Tensor = self.network(input_ids=any_token, use_cache=False).logits
            finally:
                del decoder.forward
            return logits_BNV.squeeze(0).float()

        return output.last_hidden_state.flatten(0, 1)[at_N], head

    def step(self, layout: Step) -> Tensor:
        """The fp32 logits after each slot's new token."""
        return self._forward(layout).squeeze(0).float()

    def decode(self, prompts: Sequence[list[int]], steps: int, advance: Advance) -> None:
        """Run the model's own `generate`, with its own cache, and have `advance` choose the tokens."""
        tokens_BT, mask_BT = _padded(prompts, self.network.device, "left")
        done = torch.zeros(len(prompts), dtype=torch.bool, device=tokens_BT.device)

        def force(_: Tensor, logits_BV: Tensor) -> Tensor:
            chosen = advance(logits_BV)
            if chosen is None:
                done.fill_(True)
                return logits_BV
            return torch.zeros_like(logits_BV).scatter_(1, tokens_BT.new_tensor(chosen)[:, None], 1)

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

    def _layouts(self, sequences: list[list[int]]) -> Iterator[tuple[Sequence[int], Layout]]:
        """Each forward pass, and which sequences it has.

        They are all packed or none is, since a backward pass may compute their attention again.
        """
        indices, device = range(len(sequences)), self.network.device.type
        if self.packs(max(map(len, sequences))):
            yield indices, Packed(sequences, device)
            return
        for group in self.compatible(indices, lambda index: len(sequences[index])):
            for batch in of_like_length(group, lambda index: len(sequences[index]), LEAST_FILLED):
                yield batch, Padded([sequences[index] for index in batch], device)

    def _forward(self, layout: Layout | Step) -> Tensor:
        inputs: dict[str, Any]
        if isinstance(layout, Padded):
            self._attend_with(self.own_attention)
            inputs = {"attention_mask": layout.mask_BT}
        else:
            self._attend_with(attention.NAME)
            # Without a mask, transformers would look for packed sequences itself, and change its rule.
            mask_BT = torch.ones_like(layout.tokens_BT, dtype=torch.bool)
            inputs = {"attention_mask": mask_BT, "position_ids": layout.positions[None], "layout": layout}
        logits_BTV: Tensor = self.network(input_ids=layout.tokens_BT, use_cache=False, **inputs).logits
        return logits_BTV

    def _attend_with(self, implementation: str) -> None:
        config = self.network.config.get_text_config()
        if config._attn_implementation != implementation:
            config._attn_implementation = implementation


def plain_runner(network: Any) -> Runner:
    config = network.config.get_text_config()
    switches = [
        rope["original_max_position_embeddings"]
        for rope in _ropes(config)
        if rope.get("rope_type") == "longrope" or "long_mscale" in rope
    ]
    # Dynamic RoPE changes only past the context, which no row is allowed to cross.
    return Runner(network, config._attn_implementation, rope_switch=min(switches, default=math.inf))


def _ropes(config: Any) -> list[dict[str, Any]]:
    """The RoPE parameters of the model, or of each type of layer."""
    parameters = getattr(config, "rope_parameters", None) or {}
    return [parameters, *(own for own in parameters.values() if isinstance(own, dict))]


def _padded(rows: Sequence[list[int]], device: str, side: str) -> tuple[Tensor, Tensor]:
    """The tokens, and the mask that is 1 where they are no padding."""
    tokens = [torch.tensor(row) for row in rows]
    masks = [torch.ones_like(row) for row in tokens]
    pad = partial(pad_sequence, batch_first=True, padding_side=side)
    return pad(tokens).to(device), pad(masks).to(device)
