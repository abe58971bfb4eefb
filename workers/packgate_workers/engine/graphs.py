"""Replay a function's kernels as a CUDA graph, so that the GPU does not wait for Python.

A graph is made for a shape of the inputs the second time that it comes. It is compared with the plain
call before it is used. If it differs or cannot be made, the model's graphs step aside for good.
"""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Protocol

import torch
from torch import Tensor

from packgate_workers.engine import EngineError, brief
from packgate_workers.engine.precision import agree

MOST_SHAPES = 32

Outputs = Sequence[Tensor]
Replay = Callable[[], object]


class Recorder(Protocol):
    def warm_up(self, work: Callable[[], Outputs]) -> Outputs:
        """Do the work. Fail if it waits for the device, as it then cannot be captured."""

    def capture(self, work: Callable[[], Outputs]) -> tuple[Replay, Outputs]:
        """What repeats the work, and the tensors that it writes the outputs to."""


class CudaRecorder:
    """Its graphs share their memory, so one's outputs hold only until another is replayed."""

    @cached_property
    def _pool(self) -> Any:
        return torch.cuda.graph_pool_handle()

    @cached_property
    def _stream(self) -> Any:
        return torch.cuda.Stream()

    def warm_up(self, work: Callable[[], Outputs]) -> Outputs:
        with self._aside(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Synchronization debug mode")
            torch.cuda.set_sync_debug_mode("error")
            try:
                return work()
            finally:
                torch.cuda.set_sync_debug_mode("default")

    def capture(self, work: Callable[[], Outputs]) -> tuple[Replay, Outputs]:
        graph, inferring = torch.cuda.CUDAGraph(), torch.is_inference_mode_enabled()
        with (
            self._aside(),
            # A capture's start makes tensors that all later ones write to, in training too.
            torch.inference_mode(False),
            torch.cuda.graph(graph, self._pool, self._stream, "thread_local"),
            torch.inference_mode(inferring),
        ):
            outputs = work()
        return graph.replay, outputs

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """The default stream cannot be captured."""
        torch.cuda.synchronize()
        try:
            with torch.cuda.stream(self._stream):
                yield
        finally:
            torch.cuda.synchronize()


RECORDERS: dict[str, Callable[[], Recorder]] = {"cuda": CudaRecorder}


class Graphs:
    """Whether a model has graphs."""

    def __init__(self, device: str, *, wanted: bool) -> None:
        self.recorder = RECORDERS.get(device) if wanted else None
        self.reason = ""  # why they stepped aside

    def step_aside(self, reason: str) -> None:
        self.recorder, self.reason = None, reason

    def describe(self) -> dict[str, str]:
        if self.reason:
            return {"graphs": "off", "graphs_reason": self.reason}
        return {"graphs": "on"} if self.recorder else {}


class Replayed:
    """A function of tensors that only queues work on the device, and is safe to call twice.

    With `weights` it has one output, whose backward pass adds to their gradients, and must come before
    the next call.
    """

    def __init__(
        self, graphs: Graphs, function: Callable[..., Outputs], weights: Sequence[Tensor] = ()
    ) -> None:
        self._graphs, self._function, self._weights = graphs, function, weights
        self._recorder = graphs.recorder() if graphs.recorder else None
        self._seen: set[object] = set()
        self._captured: dict[object, _Graph] = {}
        self._calls = 0

    def __call__(self, *inputs: Any) -> Outputs:
        self._calls += 1
        graph = self._graph_for(inputs)
        if graph is None:
            return self._function(*inputs)
        outputs = graph.forward(inputs)
        if not self._weights:
            return outputs
        output = outputs[0].detach().requires_grad_()
        output.register_hook(partial(self._backward, graph, self._calls))
        return [output]

    def _backward(self, graph: "_Graph", call: int, upstream: Tensor) -> None:
        assert call == self._calls, "A later pass has overwritten what this one kept for its gradient."
        for weight in self._weights:
            if weight.grad is None:
                weight.grad = torch.zeros_like(weight)
        totals: Any = [weight.grad for weight in self._weights]
        torch._foreach_add_(totals, list(graph.backward(upstream)))

    def _graph_for(self, inputs: Sequence[Any]) -> "_Graph | None":
        if not (self._recorder and self._graphs.recorder):
            self._captured.clear()
            return None
        shapes = tuple(own.shape if isinstance(own, Tensor) else own for own in inputs)
        if shapes in self._seen and shapes not in self._captured and len(self._captured) < MOST_SHAPES:
            try:
                self._captured[shapes] = _Graph(self._recorder, self._function, inputs, self._weights)
            except Exception as error:  # a failed capture raises whatever the library that was running does
                self._graphs.step_aside(f"A graph could not be used: {brief(error)}")
        self._seen.add(shapes)
        return self._captured.get(shapes)


class _Graph:
    def __init__(
        self,
        recorder: Recorder,
        function: Callable[..., Outputs],
        inputs: Sequence[Any],
        weights: Sequence[Tensor],
    ) -> None:
        self._inputs = [own.clone() if isinstance(own, Tensor) else own for own in inputs]
        call = partial(function, *self._inputs)

        def gradients(outputs: Outputs) -> Outputs:
            return torch.autograd.grad(outputs, weights, self._upstream, materialize_grads=True)

        def plainly() -> Outputs:
            outputs = call()
            if not weights:
                return outputs
            self._upstream = outputs[0].detach().sin() / 64  # any that is not uniform, and safe in fp16
            return [outputs[0].detach(), _joined(gradients(outputs))]

        expected = recorder.warm_up(plainly)
        self._replay_forward, outputs = recorder.capture(call)
        if weights:
            self._replay_backward, self._gradients = recorder.capture(partial(gradients, outputs))
        self._outputs = [output.detach() for output in outputs]

        found = [output.clone() for output in self.forward(inputs)]
        if weights:
            found.append(_joined(self.backward(self._upstream)))
        if not all(map(agree, found, expected)):
            raise EngineError("its result differs from the plain call's")

    def forward(self, inputs: Sequence[Any]) -> Outputs:
        for fixed, own in zip(self._inputs, inputs, strict=True):
            if isinstance(own, Tensor):
                fixed.copy_(own)
        self._replay_forward()
        return self._outputs

    def backward(self, upstream: Tensor) -> Outputs:
        self._upstream.copy_(upstream)
        self._replay_backward()
        return self._gradients


def _joined(tensors: Outputs) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors])
