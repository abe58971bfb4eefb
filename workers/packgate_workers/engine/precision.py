"""Compute in fp32 with weights that stay in half precision, so with no second copy of a model."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.utils._pytree import tree_map_only

HALVES = (torch.bfloat16, torch.float16)
HALF_TOLERANCE = 0.03  # of the norm


def agree(found: Tensor, expected: Tensor) -> bool:
    """But for rounding in half precision, and for kernels that add in another order each time."""
    if not expected.is_floating_point():
        return torch.equal(found, expected)
    return bool((found.float() - expected.float()).norm() <= HALF_TOLERANCE * expected.float().norm())


@contextmanager
def in_fp32(network: torch.nn.Module) -> Iterator[None]:
    """Inside, each half-precision weight passes for fp32, and is widened whenever it is used."""
    halves: list[tuple[dict[str, Any], str, Tensor]] = [
        (tensors, name, tensor)
        for module in network.modules()
        for tensors in (module._parameters, module._buffers)
        for name, tensor in tensors.items()
        if tensor is not None and tensor.dtype in HALVES
    ]
    for tensors, name, tensor in halves:
        widened = _Widened(tensor.detach())
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        tensors[name] = torch.nn.Parameter(widened, requires_grad=False) if is_parameter else widened
    try:
        yield
    finally:
        for tensors, name, tensor in halves:
            tensors[name] = tensor


class _Widened(Tensor):
    """It acts below autograd, so what is kept for a gradient is this too, and not a wide copy."""

    stored: Tensor
    __torch_function__: Any = torch._C._disabled_torch_function_impl

    def __new__(cls, stored: Tensor) -> "_Widened":
        self: _Widened = Tensor._make_wrapper_subclass(
            cls, stored.shape, stored.stride(), dtype=torch.float32, device=stored.device
        )
        self.stored = stored
        return self

    @classmethod
    def __torch_dispatch__(cls, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        if operation.is_view:
            return tree_map_only(Tensor, cls, operation(args[0].stored, *args[1:], **kwargs or {}))
        if operation is torch.ops.aten.embedding.default:
            return operation(args[0].stored, *args[1:], **kwargs or {}).float()
        args, kwargs = tree_map_only(cls, lambda tensor: tensor.stored.float(), (args, kwargs or {}))
        return operation(*args, **kwargs)
