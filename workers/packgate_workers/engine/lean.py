"""The layers that a pass spends its time in, written to copy and keep less than their own code does."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks
from torch.nn.functional import linear, rms_norm, silu
from transformers.activations import SiLUActivation

from packgate_workers.engine.attention import Flat, Options
from packgate_workers.engine.kernels import Kernel

# transformers has a copy of the same code for each of these.
_LIKE_LLAMA = ("Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3")
GATED = {f"{family}MLP" for family in (*_LIKE_LLAMA, "Gemma", "Gemma2", "Gemma3")}
NORMS = {f"{family}RMSNorm" for family in _LIKE_LLAMA}
ATTENTIONS = {f"{family}Attention" for family in _LIKE_LLAMA}


def install(network: torch.nn.Module) -> None:
    for module in network.modules():
        if not _is_lean(module) and (forward := _lean_forward(module)):
            kind: Any = type(module)
            module.__class__ = _with_forward(kind, forward)


def remove(network: torch.nn.Module) -> None:
    for module in filter(_is_lean, network.modules()):
        module.__class__ = type(module).__bases__[0]


@contextmanager
def installed(network: torch.nn.Module) -> Iterator[None]:
    """A network that had them before keeps them."""
    had_them = any(map(_is_lean, network.modules()))
    install(network)
    try:
        yield
    finally:
        if not had_them:
            remove(network)


@partial(Kernel, "log_probabilities")
def log_probabilities(logits_NV: Tensor, tokens_NK: Tensor) -> Tensor:
    """In fp32."""
    log_p: Tensor = _LogProbabilities.apply(logits_NV.float(), tokens_NK)
    return log_p


@partial(Kernel, "silu_gate")
def silu_gate(gate: Tensor, up: Tensor) -> Tensor:
    return _gate(silu, gate, up)


@partial(Kernel, "rope")
def rope(x_THD: Tensor, cos_TD: Tensor, sin_TD: Tensor) -> Tensor:
    first, second = x_THD.chunk(2, -1)
    return x_THD * cos_TD[:, None] + torch.cat([-second, first], -1) * sin_TD[:, None]


def _lean_forward(module: Any) -> Callable[..., Any] | None:
    if type(module) is lora.Linear and not module.fan_in_fan_out:
        return _adapted
    forwards = ((GATED, _gated), (NORMS, _normed), (ATTENTIONS, _attended))
    return next((forward for names, forward in forwards if type(module).__name__ in names), None)


def _is_lean(module: torch.nn.Module) -> bool:
    return type(module).forward in (_adapted, _gated, _normed, _attended)


@cache
def _with_forward(kind: type, forward: Callable[..., Any]) -> type:
    return type(kind.__name__, (kind,), {"forward": forward})


def _adapted(layer: Any, x: Tensor) -> Any:
    if layer.disable_adapters:
        return layer.base_layer(x)
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight * layer.scaling["default"]
    return _Lora.apply(x, layer.base_layer, down.to(x.dtype), up.to(x.dtype))


def _gated(mlp: Any, x: Tensor) -> Any:
    gate, up = mlp.gate_proj(x), mlp.up_proj(x)
    if isinstance(mlp.act_fn, SiLUActivation):
        return mlp.down_proj(silu_gate(gate, up))
    return mlp.down_proj(_gate(mlp.act_fn, gate, up))


def _gate(activation: Callable[[Tensor], Tensor], gate: Tensor, up: Tensor) -> Tensor:
    if not gate.requires_grad or torch.compiler.is_compiling():  # a compiler chooses what to keep itself
        return activation(gate) * up
    product: Tensor = _Gate.apply(activation, gate, up)
    return product


def _normed(norm: Any, x: Tensor) -> Any:
    if x.is_cuda:  # where torch has one kernel for it
        return rms_norm(x, norm.weight.shape, norm.weight, norm.variance_epsilon)
    return _RmsNorm.apply(x, norm.weight, norm.variance_epsilon)


def _attended(layer: Any, hidden_states: Tensor, layout: Flat | None = None, **options: Any) -> Any:
    if layout is None:
        return super(type(layer), layer).forward(hidden_states, **options)
    projections = (layer.q_proj, layer.k_proj, layer.v_proj)
    q, k, v = (own(hidden_states).view(hidden_states.shape[1], -1, layer.head_dim) for own in projections)
    if hasattr(layer, "q_norm"):
        q, k = layer.q_norm(q), layer.k_norm(k)
    if getattr(layer, "use_rope", True):
        cos_TD, sin_TD = (own[0] for own in options["position_embeddings"])
        q, k = rope(q, cos_TD, sin_TD), rope(k, cos_TD, sin_TD)
    out_THD = layout.attend(layer, q, k, v, Options(options["attention_mask"], layer.scaling, None))
    return layer.o_proj(out_THD.flatten(1)[None]), None


class _Lora(torch.autograd.Function):
    """The adapter's part is added in place, on the way forward and on the way back."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, base: torch.nn.Linear, down_RI: Tensor, up_OR: Tensor) -> Tensor:
        out: Tensor = base(x).detach()  # a view could not be changed in place, as some models do
        x_TI = x.flatten(0, -2)
        low_TR = linear(x_TI, down_RI)
        out.view(len(x_TI), len(up_OR)).addmm_(low_TR, up_OR.T)
        ctx.save_for_backward(x_TI, low_TR, base.weight, down_RI, up_OR)
        return out

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x_TI, low_TR, weight_OI, down_RI, up_OR = ctx.saved_tensors
        gradient_TO = gradient.flatten(0, -2)
        gradient_TR, to_x = gradient_TO @ up_OR, None
        if ctx.needs_input_grad[0]:
            to_x = (gradient_TO @ weight_OI).addmm_(gradient_TR, down_RI).unflatten(0, gradient.shape[:-1])
        return to_x, None, gradient_TR.T @ x_TI, (low_TR.T @ gradient_TO).T


class _Gate(torch.autograd.Function):
    """Keeps the product's two gradients, where autograd keeps three tensors to find them from."""

    @staticmethod
    def forward(ctx: Any, activation: Callable[[Tensor], Tensor], gate: Tensor, up: Tensor) -> Tensor:
        # The hooks hide this small graph from gradient checkpointing, which would recompute the block for it.
        with torch.enable_grad(), saved_tensors_hooks(Tensor.detach, Tensor.detach):
            gate = gate.detach().requires_grad_()
            opened = activation(gate)
        (to_gate,) = torch.autograd.grad(opened, gate, up)
        opened = opened.detach()
        ctx.save_for_backward(to_gate, opened)
        return opened * up

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        return None, *(own.mul_(gradient) for own in ctx.saved_tensors)


class _RmsNorm(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        length = torch.linalg.vector_norm(x, dim=-1, keepdim=True, dtype=torch.float32)
        scale: Tensor = (length.square() / x.shape[-1] + epsilon).rsqrt()
        ctx.save_for_backward(x, weight, scale)
        return (x * scale).to(x.dtype).mul_(weight)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        x, weight, scale = ctx.saved_tensors
        x, gradient = x.float(), (gradient * weight).float()
        along = torch.linalg.vecdot(gradient, x)[..., None] * scale.square() / x.shape[-1]
        return gradient.addcmul_(x, -along).mul_(scale), None, None


class _LogProbabilities(torch.autograd.Function):
    """Its gradient takes the place of the one tensor that it keeps."""

    @staticmethod
    def forward(ctx: Any, logits_NV: Tensor, tokens_NK: Tensor) -> Tensor:
        log_p_NV = logits_NV.log_softmax(-1)
        ctx.save_for_backward(log_p_NV, tokens_NK)
        return log_p_NV.gather(1, tokens_NK)

    @staticmethod
    def backward(ctx: Any, gradient_NK: Tensor) -> tuple[Tensor | None, ...]:
        log_p_NV, tokens_NK = ctx.saved_tensors
        gradient_NV = log_p_NV.exp_().mul_(-gradient_NK.sum(1, keepdim=True))
        return gradient_NV.scatter_add_(1, tokens_NK, gradient_NK), None
