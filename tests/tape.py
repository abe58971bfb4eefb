"""A stand-in for CUDA graphs on the CPU, and a count of what the host does."""

import sys
from collections import Counter
from contextlib import ExitStack
from typing import ClassVar
from unittest.mock import patch

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
READS = {aten._local_scalar_dense, aten.item, aten.is_nonzero, aten.nonzero, aten.equal}


class Tape(TorchDispatchMode):
    """Like a graph, it repeats the same kernels on the same memory, and runs none of the Python again."""

    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.overloadpacket in READS or operation is aten.lift_fresh.default:
            raise RuntimeError(f"{operation} passes between the host and the device")
        result = operation(*args, **kwargs or {})
        if not _is_view(operation, args, result):
            self.kernels.append((operation, args, kwargs or {}, result))
        return result

    def replay(self):
        HostWork.counts["operations"] += 1
        with _disable_current_modes(), torch.inference_mode():
            for operation, args, kwargs, result in self.kernels:
                again = operation(*args, **kwargs)
                for fixed, new in zip(_tensors(result), _tensors(again), strict=True):
                    if fixed is not new:
                        fixed.copy_(new)


class TapeRecorder:
    def warm_up(self, work):
        return work()

    def capture(self, work):
        with Tape() as tape:
            outputs = work()
        return tape.replay, outputs


class HostWork(TorchDispatchMode):
    """Counts operations, views aside, and the calls at which the host would wait for a GPU's queue to empty.

    Those are each read of a tensor's value, and each tensor that is made on the device from a list.
    """

    counts: ClassVar = Counter()

    def __enter__(self):
        self.counts.clear()
        self._patches = ExitStack()
        self._count_waits(Tensor, "tolist", lambda _: True)
        self._count_waits(Tensor, "new_tensor", lambda *_, **__: True)
        self._count_waits(torch, "tensor", lambda *_, **options: "device" in options)
        self._count_waits(Tensor, "to", lambda *args, **options: _blocks(args, options))
        return super().__enter__()

    def __exit__(self, *failure):
        self._patches.close()
        return super().__exit__(*failure)

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if operation.overloadpacket in READS:
            self.counts["waits"] += 1
        elif not _is_view(operation, args, result):
            self.counts["operations"] += 1
        return result

    def _count_waits(self, owner, name, waits):
        real = getattr(owner, name)

        def counted(*args, **options):
            self.counts["waits"] += waits(*args, **options) and not _in_transfers()
            return real(*args, **options)

        self._patches.enter_context(patch.object(owner, name, counted))


def _blocks(args, options):
    return args[1:2] == ("cpu",) and not options.get("non_blocking")


def _in_transfers():
    """On a GPU, that module's copies go through pinned memory, beside the queue."""
    return sys._getframe(2).f_code.co_filename.endswith("transfers.py")


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _is_view(operation, args, result):
    if operation._schema.is_mutable:
        return torch.Tag.inplace_view in operation.tags
    memory = {tensor.untyped_storage().data_ptr() for tensor in _tensors(args)}
    return all(tensor.untyped_storage().data_ptr() in memory for tensor in _tensors(result))
