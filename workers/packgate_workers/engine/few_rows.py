"""Linear layers for the few rows of a decode step on a CPU, where torch's own are at their slowest."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor
from torch.nn import Linear, Module, Parameter

from packgate_workers.engine.runtime import Runtime

USUAL_ROWS = 32


def transpose(network: Module) -> None:
    """For fp32. MKL spreads a product over the cores by its left operand, which is here too small."""
    for layer in _linear_layers(network):
        layer.__class__ = _Transposed


@contextmanager
def reordered(network: Module, runtime: Runtime) -> Iterator[None]:
    """With no gradient. A product reorders its weight on each call, unless oneDNN is given a copy."""
    layers = [layer for layer in _linear_layers(network) if layer.weight.dtype == runtime.torch_dtype]
    if not _has_kernels(runtime) or _bytes(layers) > runtime.free_bytes() // 4:
        layers = []
    copies = [torch.ops.mkldnn._reorder_linear_weight(layer.weight, USUAL_ROWS) for layer in layers]
    for layer, weight in zip(layers, copies, strict=True):
        vars(layer)["forward"] = partial(_product, weight, layer.bias)
    try:
        yield
    finally:
        for layer in layers:
            vars(layer).pop("forward", None)


def _has_kernels(runtime: Runtime) -> bool:
    if runtime == Runtime("cpu", "float32"):
        return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported())
    return runtime == Runtime.for_weights("bfloat16") == Runtime("cpu", "bfloat16")


def _linear_layers(network: Module) -> list[Linear]:
    """Not those whose weight is quantised or sharded."""
    layers = [module for module in network.modules() if isinstance(module, Linear)]
    return [own for own in layers if type(own) in (Linear, _Transposed) and type(own.weight) is Parameter]


def _bytes(layers: list[Linear]) -> int:
    return sum(layer.weight.nbytes for layer in layers)


def _product(weight: Tensor, bias: Tensor | None, x: Tensor) -> Tensor:
    out: Tensor = torch.ops.mkldnn._linear_pointwise.default(x, weight, bias, "none", [], "")
    return out


class _Transposed(Linear):
    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)
        if not 4 <= len(rows) <= 128:
            return super().forward(x)
        out = (self.weight @ rows.T).T.contiguous().unflatten(0, x.shape[:-1])
        return out if self.bias is None else out + self.bias  # type: ignore[no-any-return]
