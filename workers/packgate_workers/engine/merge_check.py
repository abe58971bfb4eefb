"""Show that a pack computes what its base computes with the adapter on it.

Each layer that the adapter changes is probed twice: through PEFT's own forward pass before the merge, and
as transformers loads it from the pack's files. The probes are one-hot and run in fp32, so each output is
one merged weight, and may differ by its rounding and no more. Logits could not show this: in bf16 the
rounding of all layers moves them further than a dropped layer does, and may send a token to another expert.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from peft.tuners.lora import LoraLayer, ParamWrapper
from peft.utils.other import TrainableTokensWrapper
from torch import Tensor, nn
from torch.nn.functional import linear, one_hot

from packgate_workers.engine import EngineError
from packgate_workers.engine.adapters import Layer, layers_of
from packgate_workers.engine.model import load_network

INPUTS = 8
SAMPLED_WEIGHTS = 4096
FP32_NOISE = 1e-5  # of a layer's largest output


class Expected(NamedTuple):
    probe: Callable[[Layer], Tensor]
    outputs: Tensor
    tolerance: Tensor


def expect(layer: Layer, dtypes: Iterable[torch.dtype]) -> Expected:
    """`layer` still has its adapter. `dtypes` are those that the base stores it in."""
    probe = _probe_for(layer)
    outputs = probe(layer)
    coarsest = max(map(torch.finfo, [torch.float32, *dtypes]), key=lambda one: one.eps)
    rounding = coarsest.eps * outputs.abs().clamp(min=coarsest.smallest_normal)
    return Expected(probe, outputs, rounding + FP32_NOISE * outputs.abs().max())


def check(pack: Path, expected: dict[str, Expected]) -> None:
    unseen = dict(expected)
    for layer in layers_of(load_network(pack)):
        if layer.name in unseen:
            probe, outputs, tolerance = unseen.pop(layer.name)
            found = probe(layer)
            if found.shape != outputs.shape or not ((found - outputs).abs() <= tolerance).all():
                raise _refusal(layer.name)
        layer.release()
    if unseen:
        raise _refusal(min(unseen))


def _refusal(name: str) -> EngineError:
    return EngineError(
        f"The merged model does not compute what the adapter does: {name} differs by more than rounding. "
        "Merge it yourself, and import the whole model."
    )


def _probe_for(layer: Layer) -> Callable[[Layer], Tensor]:
    adds_to_output = isinstance(layer.outer, LoraLayer | TrainableTokensWrapper)
    if adds_to_output and not isinstance(layer.outer, ParamWrapper):
        if isinstance(layer.inner, nn.Embedding):
            tokens = _spread(layer.inner.num_embeddings, INPUTS).tolist()
            if isinstance(layer.outer, TrainableTokensWrapper):
                tokens += layer.outer.token_adapter.token_indices["default"]
            return partial(_embeddings, torch.tensor(tokens))
        if hasattr(layer.inner, "kernel_size"):
            return partial(_columns, (layer.inner.in_channels, *layer.inner.kernel_size))
        if isinstance(layer.inner, nn.Linear):
            return partial(_columns, (layer.inner.in_features,))
        if hasattr(layer.inner, "nx"):  # GPT-2's transposed linear layer
            return partial(_columns, (layer.inner.nx,))
    return _weights_in_use


def _embeddings(tokens: Tensor, layer: Layer) -> Tensor:
    layer.inner.float()
    outputs: Tensor = layer.outer(tokens)
    return outputs


def _columns(shape: tuple[int, ...], layer: Layer) -> Tensor:
    """The output for an input of zeros, which is the bias, and what each one-hot input adds to it."""
    width = torch.Size(shape).numel()
    hot = _spread(width, INPUTS)
    inputs = torch.cat([torch.zeros(1, width), one_hot(hot, width)]).unflatten(1, shape)
    inner = layer.inner

    def hot_columns_only(x: Tensor) -> Tensor:
        bias = None if inner.bias is None else inner.bias.float()
        return linear(x[:, hot], inner.weight[:, hot].float(), bias)

    if isinstance(inner, nn.Linear):  # it is spared a copy in fp32
        outputs = _called(layer, inputs, hot_columns_only)
    else:
        inner.float()
        outputs = layer.outer(inputs)
    return torch.cat([outputs[:1], outputs[1:] - outputs[0]])


def _weights_in_use(layer: Layer) -> Tensor:
    """For a module that takes inputs of its own kind: samples of the tensors that its forward pass reads."""
    names = sorted(name.rpartition(".")[2] for name in layer.tensors)

    def samples(_: Tensor) -> Tensor:
        tensors = [getattr(layer.inner, name).flatten() for name in names]
        return torch.cat([tensor[_spread(len(tensor), SAMPLED_WEIGHTS)].float() for tensor in tensors])

    return _called(layer, torch.zeros(1), samples)


def _called(layer: Layer, inputs: Tensor, inner_forward: Callable[[Tensor], Tensor]) -> Tensor:
    layer.inner.forward = inner_forward
    try:
        outputs: Tensor = layer.outer(inputs)
    finally:
        del layer.inner.forward
    return outputs


def _spread(count: int, most: int) -> Tensor:
    return torch.linspace(0, count - 1, min(count, most), dtype=torch.float64).long()
