"""ORPO (Hong et al. 2024) over all pairs of a prompt's chosen and rejected completions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from packgate_workers.engine.train import Example, Trainer


@dataclass(frozen=True)
class Group:
    prompt: list[int]
    chosen: list[tuple[int, ...]]
    rejected: list[tuple[int, ...]]

    @property
    def pairs(self) -> int:
        return len(self.chosen) * len(self.rejected)

    @cached_property
    def distinct(self) -> dict[tuple[int, ...], Example]:
        """Each goes through the model once, and the prompt once for them all."""
        return {tokens: Example(self.prompt, list(tokens)) for tokens in self.chosen + self.rejected}

    def __len__(self) -> int:
        return len(self.prompt) + sum(map(len, self.distinct))


def odds_ratio_loss(chosen_C: Tensor, rejected_R: Tensor) -> Tensor:
    """For each pair, from the completions' mean log-probabilities per token."""

    def log_odds(log_p: Tensor) -> Tensor:
        # The odds of a certain completion are infinite, and half precision rounds to certainty early.
        return log_p - torch.log(-torch.expm1(log_p.float().clamp(max=-1e-6)))

    return -logsigmoid(log_odds(chosen_C)[:, None] - log_odds(rejected_R))


def backward(trainer: Trainer, batch: Sequence[Group], beta: float) -> Tensor:
    """Add the gradient of the batch's mean loss per pair."""
    pairs = sum(group.pairs for group in batch)
    losses = [
        trainer.add_gradient(_summed_loss(trainer, groups, beta) / pairs)
        for groups in trainer.model.passes(batch, len)
    ]
    return torch.stack(losses).sum()


def _summed_loss(trainer: Trainer, groups: list[Group], beta: float) -> Tensor:
    losses = [
        (beta * odds_ratio_loss(chosen, rejected) - chosen[:, None]).sum()
        for chosen, rejected in _likelihoods(trainer, groups)
    ]
    return torch.stack(losses).sum()


@torch.no_grad()
def accuracy(trainer: Trainer, groups: Sequence[Group]) -> float:
    """The share of pairs whose chosen completion is the likelier, per token."""
    right = sum(
        int((chosen[:, None] > rejected).sum())
        for some in trainer.model.passes(groups, len)
        for chosen, rejected in _likelihoods(trainer, some)
    )
    return right / sum(group.pairs for group in groups)


def _likelihoods(trainer: Trainer, groups: list[Group]) -> list[tuple[Tensor, Tensor]]:
    examples = [example for group in groups for example in group.distinct.values()]
    means = dict(zip(examples, trainer.mean_log_probabilities(examples), strict=True))

    def of(group: Group, completions: list[tuple[int, ...]]) -> Tensor:
        return torch.stack([means[group.distinct[tokens]] for tokens in completions])

    return [(of(group, group.chosen), of(group, group.rejected)) for group in groups]
