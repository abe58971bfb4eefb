"""Which of a model's weights an adapter trains."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import torch
from peft import LoraConfig
from torch.nn import Module
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import WeightRenaming, rename_source_key
from transformers.pytorch_utils import Conv1D

from packgate_workers.engine import EngineError
from packgate_workers.engine.runner import Row, Runner

FEWEST_BLOCKS = 8
ROUTERS = ("gate", "router")
# PEFT refuses `out_proj` in these, as Mamba's fused kernels read its weight and would miss the adapter.
MAMBAS = ("falcon_h1", "falcon_mamba", "mamba", "mamba2", "nemotron_h")


@dataclass(frozen=True)
class Targets:
    frozen_blocks: list[Module]
    blocks: list[Module]  # those above them
    layers: list[str]
    experts: list[str]  # parameters that each stack one matrix of all a layer's experts
    transposed: bool  # the layers keep their weights as GPT-2's do

    def config(self, rank: int, alpha: float) -> LoraConfig:
        return LoraConfig(
            task_type="CAUSAL_LM",
            r=rank,
            lora_alpha=alpha,
            target_modules=self.layers,
            target_parameters=self.experts or None,
            fan_in_fan_out=self.transposed,
        )

    @property
    def summary(self) -> str:
        experts = f" and {len(self.experts)} stacks of experts' matrices" if self.experts else ""
        total = len(self.frozen_blocks) + len(self.blocks)
        return f"{len(self.layers)} linear layers{experts}, in {len(self.blocks)} of {total} blocks"


def choose(runner: Runner, layers: str) -> Targets:
    """Only inside the blocks: the output layer's weights are often the embeddings too."""
    network, blocks = runner.network, _text_blocks(runner)
    first = max(0, min(len(blocks) // 2, len(blocks) - FEWEST_BLOCKS)) if layers == "upper" else 0
    parts = blocks[first:]
    if layers == "attention":
        parts = [part for block in blocks for part in block.modules() if _is_attention(part)]
    inside = {module for part in parts for module in part.modules()}
    modules = {name: module for name, module in network.named_modules() if module in inside}

    uses = Counter(weight for _, weight in network.named_parameters(remove_duplicate=False))
    left_out = (*ROUTERS, "out_proj") if network.config.model_type in MAMBAS else ROUTERS
    linear = {
        name: module
        for name, module in modules.items()
        # An update to a weight that several layers share could not be merged for one of them.
        if _is_linear(module) and uses[module.weight] == 1 and not set(name.split(".")) & set(left_out)
    }
    linear = {name: linear[name] for name in _reloadable(network, list(linear))}
    experts = [
        f"{name}.{own}"
        for name, module in modules.items()
        if "Experts" in type(module).__name__
        for own, weight in module.named_parameters(recurse=False)
        if weight.ndim == 3
    ]
    if not linear:
        raise EngineError(f"recipe.layers: {layers!r} finds nothing to train in {network.config.model_type}.")
    transposed = any(isinstance(module, Conv1D) for module in linear.values())
    return Targets(blocks[:first], blocks[first:], list(linear), experts, transposed)


def _reloadable(network: Any, layers: list[str]) -> list[str]:
    """PEFT loads an adapter through the renamings of old checkpoints, and loses what they match wrongly."""
    renamings = [own for own in get_model_conversion_mapping(network) if isinstance(own, WeightRenaming)]

    def keeps_its_name(layer: str) -> bool:
        key = f"{layer}.lora_A.weight"
        return key.endswith(rename_source_key(key, renamings, [])[0])

    return list(filter(keeps_its_name, layers))


@torch.no_grad()
def _text_blocks(runner: Runner) -> list[Module]:
    """The members of the outermost stacks that text goes through, in that order. A vision tower has none."""
    called: list[Module] = []
    hooks = [
        block.register_forward_pre_hook(lambda block, _: called.append(block))
        for block in stacked(runner.network)
    ]
    runner.states([Row([0], [0, 0])])
    for hook in hooks:
        hook.remove()
    return list(dict.fromkeys(called))


def stacked(module: Module) -> list[Module]:
    if isinstance(module, torch.nn.ModuleList):
        return [block for block in module if any(map(_is_linear, block.modules())) and not _is_linear(block)]
    return [block for child in module.children() for block in stacked(child)]


def _is_attention(module: Module) -> bool:
    return type(module).__name__.endswith(("Attention", "MLA"))


def _is_linear(module: Any) -> bool:
    """Some subclasses are routers, or apply each part of their weight to another part of the input."""
    name = type(module).__name__
    return isinstance(module, torch.nn.Linear | Conv1D) and "Router" not in name and "Grouped" not in name
