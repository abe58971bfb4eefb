"""How a base model's frozen weights lie on the devices: whole, in 4 bits, or sharded over several."""

import json
import math
from pathlib import Path
from typing import Any, Literal

import torch
from torch import Tensor

from packgate_workers.engine import EngineError
from packgate_workers.engine.model import Model, load_network, runtime_for
from packgate_workers.engine.targets import ROUTERS, stacked

Placement = Literal["whole", "4-bit", "sharded"]

# Of a device's free memory. The rest is for the cache, or for the adapter and a pass's states.
SHARE_FOR_WEIGHTS = 0.8
NF4_BYTES = 0.52  # for each weight, with its share of the scales
NF4_BLOCK, NF4_SCALES = 64, 256


def weight_bytes(folder: Path, bits: int | None = None) -> int:
    """About what the weights take as this machine computes with them."""
    stored = getattr(torch, json.loads((folder / "config.json").read_text())["dtype"])
    weights = sum(path.stat().st_size for path in folder.glob("*.safetensors")) / stored.itemsize
    return int(weights * (NF4_BYTES if bits else runtime_for(folder).torch_dtype.itemsize))


def choose(needed: int, free: int, ranks: int, bits: int | None) -> Placement:
    """For weights of `needed` bytes, where each device has `free` ones."""
    room = SHARE_FOR_WEIGHTS * free
    if needed <= room:
        return "4-bit" if bits else "whole"
    if not bits and needed <= room * ranks:
        return "sharded"
    devices = "the device has" if bits or ranks == 1 else f"each of the {ranks} devices has"
    raise MemoryError(
        f"The model does not fit: its weights need {needed / 1e9:,.1f} GB, and {devices} room for "
        f"{room / 1e9:,.1f} GB. Training can use `packgate worker --gpus N` or recipe.base_bits, "
        "and a gate can use a runner."
    )


def load(folder: Path, placement: Placement, memory_share: float) -> Model:
    if placement == "sharded":
        # With so small a share, each block's states are computed twice, and not kept.
        share = min(memory_share, 1 / 16)
        return _ShardedModel(folder, memory_share=share, fixed_shapes=False, load=_sharded, probed=False)
    return Model(folder, memory_share=memory_share, load=_in_4_bits if placement == "4-bit" else load_network)


class _ShardedModel(Model):
    def shrink(self, error: Exception) -> None:
        """A rank that tried a pass again would be out of step with the others."""
        raise error


def _sharded(folder: Path, dtype: Any, device: str) -> Any:
    """By FSDP2, which gathers one block at a time. An adapter is added later, so each rank has all of it."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    network = load_network(folder, dtype)
    mesh = init_device_mesh(device, (torch.distributed.get_world_size(),))
    for block in stacked(network):
        fully_shard(block, mesh=mesh, reshard_after_forward=True)
    return network.to(device)


def _in_4_bits(folder: Path, dtype: Any, device: str) -> Any:
    """The blocks' linear layers in NF4, as QLoRA has them. The device never holds them all unquantised."""
    network = load_network(folder, dtype)
    layers = [
        layer
        for block in stacked(network)
        for name, layer in block.named_modules()
        if type(layer) is torch.nn.Linear and name.rpartition(".")[2] not in ROUTERS
        if layer.weight.numel() % NF4_BLOCK == 0
    ]
    if not layers:
        raise EngineError(
            f"recipe.base_bits: {network.config.model_type} has no layer that can be quantised."
        )
    for layer in layers:
        _Nf4Linear.convert(layer, device)
    return network.to(device)


class _Nf4Linear(torch.nn.Linear):
    """Its `weight` is empty, so code that would read that fails its probe, and is not used."""

    quantised: Tensor

    @classmethod
    def convert(cls, layer: Any, device: str) -> None:
        try:
            from torchao.quantization import to_nf4
        except ImportError as error:
            raise EngineError("recipe.base_bits needs torchao, which the extra `qlora` installs.") from error
        blocks = layer.weight.numel() // NF4_BLOCK
        layer.quantised = to_nf4(layer.weight.data.to(device), NF4_BLOCK, math.gcd(blocks, NF4_SCALES))
        layer.weight = torch.nn.Parameter(layer.weight.new_empty(0), requires_grad=False)
        layer.__class__ = cls

    def forward(self, x: Tensor) -> Tensor:
        out = torch.nn.functional.linear(x, self.quantised)
        return out if self.bias is None else out + self.bias
