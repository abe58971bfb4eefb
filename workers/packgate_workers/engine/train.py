"""LoRA training on completions, by cross-entropy or by KL from the frozen model's own distribution."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from peft import get_peft_model
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from packgate_workers.engine import EngineError, kernels, lean, probe, steering, targets
from packgate_workers.engine.generate import Decoder, penalise, token_margins
from packgate_workers.engine.graphs import Replayed
from packgate_workers.engine.model import Model
from packgate_workers.engine.packed import Packed
from packgate_workers.engine.runner import Layout, Row
from packgate_workers.engine.shortcut import Shortcut
from packgate_workers.engine.transfers import Fetched, send
from packgate_workers.engine.varlen import Ragged

# The KL term keeps this many of the frozen model's likeliest tokens at each place, and the rest as one.
KEPT_TOKENS = 64
# Steering reads this many tokens for each direction, but at least so many, and of one row at most so many.
STEERING_TOKENS, LEAST_STEERING_TOKENS, STEERING_ROW = 12, 4096, 1024
# The pull toward a nudged goal fades as a token nears its margin. A hinge of this weight does not.
HINGE = 2.0
LOGITS_AT_ONCE = {"cpu": 256, "cuda": 2048}  # tokens
RECOMPUTING_SHARE = 1 / 16
# fp16 rounds small gradients to zero, so they are scaled up: the loss's at first by this, which is halved
# whenever a step overflows, and a token's in the output layer always by this.
FIRST_LOSS_SCALE, HEAD_SCALE = 2.0**10, 2.0**6

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Example:
    prompt: list[int]
    completion: list[int]
    weight: float = 1.0  # of learning the completion
    kl: float = 0.0  # of staying with the frozen model along it
    # At 0 the completion is learnt by cross-entropy. Above 0 the goal is the frozen model's
    # distribution, nudged just enough that each token of the completion leads by this many logits.
    margin: float = 0.0

    @property
    def cross_entropy(self) -> float:
        return 0 if self.margin else self.weight

    @property
    def divergence(self) -> float:
        return self.kl + (self.weight if self.margin else 0)

    @property
    def hinge(self) -> float:
        return HINGE * self.weight if self.margin else 0

    def __len__(self) -> int:
        return len(self.prompt) + len(self.completion)


class Trainer:
    """Puts an adapter on `model`, which from then on computes with it."""

    def __init__(self, model: Model, *, rank: int, alpha: float, layers: str, seed: int) -> None:
        torch.manual_seed(seed)
        self.model = model
        self._targets = targets.choose(model.runner, layers)
        self._keeping_states = list(self._targets.blocks)
        self.adapted = get_peft_model(model.network, self._targets.config(rank, alpha)).eval()
        found = probe.Training(model.runner)
        if model.probed:
            found = probe.fastest_training(model.runner, self._targets.frozen_blocks)
        model.runner = found.runner
        skipped = self._targets.frozen_blocks if found.shortcut else []
        self._shortcut = Shortcut(model.runner, skipped, model.runtime.free_bytes() // 4)
        self._path = found.describe() | {"trained": self._targets.summary}
        self.weights = [weight for weight in self.adapted.parameters() if weight.requires_grad]
        self._optimizer = torch.optim.AdamW(self.weights, betas=(0.9, 0.99), weight_decay=0, fused=True)
        in_fp16 = model.runtime.dtype == "float16"
        self.scaler = torch.amp.GradScaler(model.runtime.device, FIRST_LOSS_SCALE, enabled=in_fp16)
        self._goals: dict[Example, tuple[Tensor, Tensor]] = {}
        self._replayed = _replayed_pass(model, self._shortcut, self.weights)

    @property
    def path(self) -> dict[str, str]:
        """How it computes, for the job's record."""
        graphs = self.model.graphs.describe() if self.model.runner.fused else {}
        return self._path | graphs | kernels.describe()

    def steer(self, usual: Sequence[Example], directions: int) -> None:
        """See `steering`. The first thousands of tokens of `usual` are read."""
        rows, room = [], max(LEAST_STEERING_TOKENS, STEERING_TOKENS * directions)
        for example in usual:
            if room > 0:
                rows.append((example.prompt + example.completion)[-STEERING_ROW:])
                room -= len(rows[-1])
        if not self.model.runner.packs(max(map(len, rows))):  # they would take several passes
            joined = [token for row in rows for token in row]
            rows = [joined[: min(self.model.context, STEERING_ROW)]]
        texts = [Row(row, [0]) for row in rows]
        steering.steer(self.adapted, lambda: self.model.runner.states(texts), directions)

    @torch.no_grad()
    def prepare(self, examples: Sequence[Example]) -> None:
        """Compute what never changes for rows that will come again.

        It happens here, and not when a row first comes, so that a resumed run rounds as the first did.
        """
        needed = [
            example for example in dict.fromkeys(examples) if example.divergence or self._shortcut.has_room
        ]
        self.model.within_memory(
            lambda: [self._set_goals(group, remember=True) for group in self.model.passes(needed, len)]
        )

    def gradient(self, backward: Callable[[], T]) -> T:
        """Run `backward` until it fits the memory. In the end, each block's states are computed twice."""

        def afresh() -> T:
            self._clear_gradient()
            while self.model.memory_share <= RECOMPUTING_SHARE and self._keeping_states:
                self._replayed = None
                block = self._keeping_states.pop()
                block.forward = partial(checkpoint, block.forward, use_reentrant=False)
            return backward()

        return self.model.within_memory(afresh)

    def add_gradient(self, loss: Tensor) -> Tensor:
        """Returns the loss, detached."""
        self.scaler.scale(loss).backward()
        return loss.detach()

    def step(self, loss: Tensor | float, learning_rate: float, max_grad_norm: float) -> Fetched:
        """Queue the update. What it returns reads as the loss, and whether the weights are still sound."""
        self.scaler.unscale_(self._optimizer)
        norm = torch.nn.utils.clip_grad_norm_(self.weights, max_grad_norm)
        # An overflow that the loss scale may have caused only skips the step, and halves the scale.
        excused = self.scaler.scale(torch.ones_like(norm)) > 1
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self.scaler.step(self._optimizer)
        self.scaler.update()
        self._clear_gradient()
        loss = torch.zeros_like(norm) + loss
        return Fetched(loss, loss.isfinite() & (norm.isfinite() | excused))

    def state(self) -> dict[str, Tensor]:
        """A copy of the adapter's weights, the optimiser's moments and the loss scale."""
        scaler = {f"scaler.{name}": torch.tensor(value) for name, value in self.scaler.state_dict().items()}
        return scaler | {
            f"{index}.{name}": tensor.detach().to("cpu", copy=True)
            for index, weight in enumerate(self.weights)
            for name, tensor in {"weight": weight, **self._optimizer.state.get(weight, {})}.items()
        }

    @torch.no_grad()
    def restore(self, state: dict[str, Tensor]) -> None:
        self._optimizer.state.clear()
        scaler = self.scaler.state_dict()
        for key, tensor in state.items():
            owner, name = key.split(".")
            if owner == "scaler":
                scaler[name] = tensor.item()
            elif name == "weight":
                self.weights[int(owner)].copy_(tensor)
            else:
                weight = self.weights[int(owner)]
                self._optimizer.state[weight][name] = tensor.to(weight.device, copy=True)
        self.scaler.load_state_dict(scaler)

    def backward(self, batch: Sequence[Example]) -> Tensor:
        """Add the gradient of the batch's mean loss per token, in however many passes it takes."""
        if not all(example.completion for example in batch):
            raise EngineError("A training row has no token to learn.")
        unprepared = [example for example in batch if example.divergence and example not in self._goals]
        for group in self.model.passes(unprepared, len):
            self._set_goals(group)
        tokens = sum(len(example.completion) for example in batch)
        total = torch.zeros((), device=self.model.runtime.device)
        for group in self.model.passes([example for example in batch if example.weight or example.kl], len):
            total += self.add_gradient(self._summed_loss(group) / tokens)
        return total

    def mean_log_probabilities(self, group: list[Example]) -> list[Tensor]:
        """Of each completion's tokens, in one pass."""
        labels = self._labels(group)
        log_p = self._per_token(
            group, lambda logits, at: lean.log_probabilities(logits, labels[at, None])[:, 0]
        )
        return [own.mean() for own in _split(log_p, group)]

    @torch.no_grad()
    def margins(self, examples: Sequence[Example], decoder: Decoder) -> list[float]:
        """Each completion's weakest margin. Above zero, greedy decoding repeats it."""
        margins = []
        for group in self.model.passes(examples, len):
            for example, logits in zip(group, _split(self._logits(group), group), strict=True):
                if decoder.repetition_penalty != 1:
                    seen = [example.prompt + example.completion[:count] for count in range(len(logits))]
                    logits = penalise(logits, seen, decoder)
                margins.append(token_margins(logits, self._labels([example])).min())
        return torch.stack(margins).tolist() if margins else []

    def save(self, folder: Path) -> None:
        steering.make_plain(self.adapted)
        config = self.adapted.peft_config["default"]
        config.base_model_name_or_path = None
        # PEFT shortens the names, and on loading would take a shared expert's `gate_proj` for all experts'.
        config.target_modules = self._targets.layers
        self.adapted.save_pretrained(folder, save_embedding_layers=False)
        (folder / "README.md").unlink()

    def _clear_gradient(self) -> None:
        # A graph adds to all the weights' gradients in one operation, if they exist.
        self._optimizer.zero_grad(set_to_none=not self.model.graphs.recorder)

    def _summed_loss(self, group: list[Example]) -> Tensor:
        labels, has_goals = self._labels(group), any(row.divergence for row in group)
        terms = [(row.cross_entropy, row.divergence, row.hinge, row.margin) for row in group]
        by_token = np.repeat(terms, [len(row.completion) for row in group], axis=0)
        cross_entropy, divergence, hinge, margin = send(by_token, labels.device, torch.float32).unbind(1)
        if has_goals:
            goals = [self._goals[row] for row in group if row.divergence]
            goal_log_p, tokens = (torch.cat(part) for part in zip(*goals, strict=True))
            # A token with no goal of its own reads a neighbour's, at a weight of 0.
            places = ((divergence > 0).cumsum(0) - 1).clamp(min=0)

        def losses(logits_NV: Tensor, at: slice) -> Tensor:
            if not has_goals:
                return -lean.log_probabilities(logits_NV, labels[at, None])[:, 0] * cross_entropy[at]
            kept_NK = tokens[places[at]]
            read = lean.log_probabilities(logits_NV, torch.cat([labels[at, None], kept_NK], 1))
            label_N, kept_log_p_NK = read[:, 0], read[:, 1:]
            goal, own = _with_rest(goal_log_p[places[at]]), _with_rest(kept_log_p_NK)
            rival_N = kept_log_p_NK.masked_fill(kept_NK == labels[at, None], -torch.inf).amax(1)
            return (
                -label_N * cross_entropy[at]
                + (goal.exp() * (goal - own)).sum(-1) * divergence[at]
                + (margin[at] + rival_N - label_N).relu() * hinge[at]
            )

        return self._per_token(group, losses).sum()

    def _per_token(self, group: list[Example], of: Callable[[Tensor, slice], Tensor]) -> Tensor:
        """A value `of` each completion token's logits, only a few of which exist at a time.

        A token's value depends on its own state alone, so its gradient there is found at once, and kept
        in place of the logits.
        """
        states_ND, head = self.model.runner.states(group, self._forward), self.model.runner.narrow_head
        scale = HEAD_SCALE if states_ND.dtype == torch.float16 else 1
        most = LOGITS_AT_ONCE["cuda" if states_ND.is_cuda else "cpu"] * self.model.memory_share
        gradients: list[Tensor] = []
        values, done = [], 0
        for some in states_ND.detach().tensor_split(min(len(states_ND), math.ceil(len(states_ND) / most))):
            some.requires_grad_(states_ND.requires_grad)
            value = of(head(some), slice(done, done + len(some)))
            done += len(some)
            values.append(value.detach())
            if value.requires_grad:
                gradients += torch.autograd.grad(value.sum() * scale, some)
            else:
                gradients.append(torch.zeros_like(some))
        gradients_ND = torch.cat(gradients) if scale == 1 else torch.cat(gradients).float() / scale
        return torch.cat(values) + ((states_ND - states_ND.detach()) * gradients_ND).sum(-1)

    def _forward(self, layout: Layout) -> Tensor:
        ragged = layout.inner if isinstance(layout, Packed) else None
        if self._replayed and isinstance(ragged, Ragged) and torch.is_grad_enabled():
            return self._replayed(self._shortcut.states(layout), *ragged)[0]
        return self._shortcut.taken(layout)

    @torch.no_grad()
    def _set_goals(self, group: list[Example], *, remember: bool = False) -> None:
        """With its adapter off the model is the frozen one, so there is no second copy of it."""
        with self.adapted.disable_adapter():
            logits = self._logits(group, remember=remember)
        for example, frozen in zip(group, _split(logits, group), strict=True):
            if example.divergence:
                goal = frozen.softmax(-1)
                if example.margin:
                    nudged = _nudged(frozen, self._labels([example]), example.margin).softmax(-1)
                    goal = nudged.lerp(goal, example.kl / example.divergence)
                shares, tokens = goal.topk(min(KEPT_TOKENS, goal.shape[1]))
                self._goals[example] = (shares.clamp(min=1e-30).log(), tokens)

    def _logits(self, group: list[Example], *, remember: bool = False) -> Tensor:
        return self.model.runner.logits(
            group, self._shortcut.remembering if remember else self._shortcut.taken
        )

    def _labels(self, group: list[Example]) -> Tensor:
        tokens = [token for example in group for token in example.completion]
        return send(tokens, self.model.runtime.device)


def _replayed_pass(model: Model, shortcut: Shortcut, weights: list[Tensor]) -> Replayed | None:
    def forward(frozen_BTD: Tensor | None, *layout: Any) -> list[Tensor]:
        with shortcut.skipping(frozen_BTD):
            return [model.runner.forward(Ragged(*layout))]

    return Replayed(model.graphs, forward, weights) if model.runner.fused else None


def _split(rows: Tensor, group: list[Example]) -> Sequence[Tensor]:
    parts: Sequence[Tensor] = rows.split([len(example.completion) for example in group])
    return parts


def _with_rest(log_p: Tensor) -> Tensor:
    rest = (1 - log_p.exp().sum(-1, keepdim=True)).clamp(min=1e-6).log()
    return torch.cat([log_p, rest], -1)


def _nudged(logits_NV: Tensor, tokens_N: Tensor, margin: float) -> Tensor:
    raised = (margin - token_margins(logits_NV, tokens_N)).clamp(min=0)
    return logits_NV.scatter_add(1, tokens_N[:, None], raised[:, None])
