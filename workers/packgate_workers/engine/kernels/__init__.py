"""Triton kernels, each of which stands in for a plain torch function on a GPU, in half precision.

The first time that a kernel meets tensors of some widths, its result and its gradient are compared with
the plain function's. If one differs or cannot be compiled, they all step aside in this process.
"""

from collections.abc import Callable
from functools import cached_property
from importlib import import_module
from typing import Any

import torch
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks

from packgate_workers.engine import EngineError, brief
from packgate_workers.engine.precision import HALVES, agree
from packgate_workers.engine.runtime import is_out_of_memory

DEVICE = "cuda"

_faults: list[str] = []


def are_off() -> bool:
    return bool(_faults)


def describe() -> dict[str, str]:
    return {"kernels": "off", "kernels_reason": _faults[0]} if _faults else {}


class Kernel:
    def __init__(self, name: str, plain: Callable[..., Tensor]) -> None:
        """The module `name` of this package has a function `run`, with the arguments of `plain`."""
        self._name, self.plain = name, plain
        self._checked: set[object] = set()

    @cached_property
    def run(self) -> Callable[..., Tensor]:
        """Only torch's builds for a GPU bring Triton."""
        run: Callable[..., Tensor] = import_module(f"{__name__}.{self._name}").run
        return run

    def __call__(self, first: Tensor, *others: Any) -> Tensor:
        if first.device.type != DEVICE or first.dtype not in HALVES or _faults:
            return self.plain(first, *others)
        key = (first.dtype, first.shape[-1], first.requires_grad)
        if key not in self._checked and not self._passes(first, *others):
            return self.plain(first, *others)
        self._checked.add(key)
        return self.run(first, *others)

    def _passes(self, *arguments: Any) -> bool:
        expected = with_gradients(self.plain, arguments)
        if not all(tensor.isfinite().all() for tensor in expected):
            return False  # which says nothing of the kernel, so it is checked on the next call
        try:
            if not all(map(agree, with_gradients(self.run, arguments), expected)):
                raise EngineError("its result differs from the plain function's")
        except Exception as error:  # Triton raises whatever its compilers do
            if is_out_of_memory(error):
                raise
            _faults.append(f"The {self._name} kernel could not be used: {brief(error)}")
        return not _faults


def with_gradients(function: Callable[..., Tensor], arguments: tuple[Any, ...]) -> list[Tensor]:
    """Its result on copies of the arguments, and a gradient for each that needs one."""
    copies = [
        own.detach().clone().requires_grad_(own.requires_grad) if isinstance(own, Tensor) else own
        for own in arguments
    ]
    needing = [own for own in copies if isinstance(own, Tensor) and own.requires_grad]
    # The hooks hide this small graph from gradient checkpointing.
    with saved_tensors_hooks(Tensor.detach, Tensor.detach):
        result = function(*copies)
    if not result.requires_grad:
        return [result]
    upstream = torch.arange(result.numel(), device=result.device).sin().view_as(result).to(result.dtype)
    return [result.detach().clone(), *torch.autograd.grad(result, needing, upstream)]
