"""Steer an adapter away from what all inputs have in common.

A layer's inputs lie mostly along a few directions that every prompt shares. An adapter that reads
those changes every answer, and learns one task slowly. So its first matrix is made to see each
leading direction shrunk to the strength of the weakest of them: a partial whitening. This is a
change of coordinates for the optimiser only, and the saved adapter is a plain LoRA.
"""

from collections.abc import Callable
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor
from torch.nn.functional import normalize
from torch.nn.utils import parametrize


class _Shrink(torch.nn.Module):
    def __init__(self, inputs_TD: Tensor, directions: int) -> None:
        super().__init__()
        # Unit rows, as a few tokens have activations hundreds of times the others'.
        rows = normalize(inputs_TD.float(), dim=1)
        tokens, width = rows.shape
        # Weaker directions than these are mostly the noise of a sample.
        count = min(directions, tokens // 4 + 1, 3 * width // 4)
        if tokens > width:  # their covariance is then the smaller matrix
            _, variance_K, self.basis_DK = torch.svd_lowrank(rows.T @ rows, count, 1)
            strength_K = variance_K.sqrt()
        else:
            _, strength_K, self.basis_DK = torch.svd_lowrank(rows, count, 1)
        self.removed_K = 1 - strength_K[-1] / strength_K.clamp(min=1e-12)

    def forward(self, weight_RD: Tensor) -> Tensor:
        return weight_RD - (weight_RD @ self.basis_DK * self.removed_K) @ self.basis_DK.T


def steer(network: torch.nn.Module, forward: Callable[[], object], directions: int) -> None:
    """`forward` makes one pass over text that stands for what the model usually sees."""
    shrinks: dict[torch.nn.Module, _Shrink] = {}
    last_inputs: Tensor | None = None
    shrink: _Shrink

    def look(layer: Any, args: tuple[Tensor, ...]) -> None:
        nonlocal last_inputs, shrink
        inputs = args[0]
        if not inputs.numel():  # an expert that no token went to
            return
        if inputs is not last_inputs:  # query, key and value read the same input
            last_inputs, shrink = inputs, _Shrink(inputs.flatten(0, -2), directions)
        shrinks[layer.lora_A["default"]] = shrink

    adapted = [layer for layer in network.modules() if isinstance(layer, lora.Linear)]
    hooks = [layer.register_forward_pre_hook(look) for layer in adapted]
    with torch.no_grad():
        forward()
    for hook in hooks:
        hook.remove()
    for matrix, own in shrinks.items():
        parametrize.register_parametrization(matrix, "weight", own)


def make_plain(network: torch.nn.Module) -> None:
    for module in list(network.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
