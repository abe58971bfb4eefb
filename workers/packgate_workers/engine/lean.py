"""The layers that training spends its time in, with gradients that copy and keep less than autograd's."""

from collections.abc import Callable
from functools import cache
from typing import Any

import torch
from peft.tuners import lora
from torch import Tensor
from torch.autograd.graph import saved_tensors_hooks
from torch.nn.functional import linear

# transformers has a copy of the same code for each of these.
_LIKE_LLAMA = ("Llama", "Mistral", "Qwen2", "Qwen3", "SmolLM3")
GATED = {f"{family}MLP" for family in (*_LIKE_LLAMA, "Gemma", "Gemma2", "Gemma3")}
NORMS = {f"{family}RMSNorm" for family in _LIKE_LLAMA}


def install(network: torch.nn.Module) -> None:
    for module in network.modules():
        kind: Any = type(module)
        if kind is lora.Linear and not module.fan_in_fan_out:
            module.__class__ = _with_forward(kind, _adapted)
        elif kind.__name__ in GATED:
            module.__class__ = _with_forward(kind, _gated)
        elif kind.__name__ in NORMS:
            module.__class__ = _with_forward(kind, _normed)


def remove(network: torch.nn.Module) -> None:
    for module in network.modules():
        if type(module).forward in (_adapted, _gated, _normed):
            module.__class__ = type(module).__bases__[0]


def log_probabilities(logits_NV: Tensor, tokens_NK: Tensor) -> Tensor:
    log_p: Tensor = _LogProbabilities.apply(logits_NV, tokens_NK)
    return log_p


@cache
def _with_forward(kind: type, forward: Callable[[Any, Tensor], Any]) -> type:
    return type(kind.__name__, (kind,), {"forward": forward})


def _adapted(layer: Any, x: Tensor) -> Any:
    if layer.disable_adapters:
        return layer.base_layer(x)
    down, up = layer.lora_A["default"].weight, layer.lora_B["default"].weight * layer.scaling["default"]
    return _Lora.apply(x, layer.base_layer, down.to(x.dtype), up.to(x.dtype))


def _gated(mlp: Any, x: Tensor) -> Any:
    gate, up = mlp.gate_proj(x), mlp.up_proj(x)
    if not gate.requires_grad or torch.compiler.is_compiling():  # a compiler chooses what to keep itself
        return mlp.down_proj(mlp.act_fn(gate) * up)
    return mlp.down_proj(_Gate.apply(mlp.act_fn, gate, up))


def _normed(norm: Any, x: Tensor) -> Any:
    return _RmsNorm.apply(x, norm.weight, norm.variance_epsilon)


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
