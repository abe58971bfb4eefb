"""Write a pack's folder: from a whole model, or from a pack and an adapter."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft.tuners import lora
from peft.tuners.tuners_utils import BaseTunerLayer
from torch import Tensor, nn

from packgate_workers.engine import EngineError, adapters, merge_check, pack_files, shards
from packgate_workers.engine.adapters import Layer
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge_check import Expected
from packgate_workers.engine.model import load_network
from packgate_workers.engine.shards import Put, Weights, layer_name

WEIGHTS_AT_ONCE = 2**17  # so that their sums in fp32 stay in the processor's cache


def normalise(source: Path, out: Path, decoder: Decoder, put: Put = shards.put_in_place) -> None:
    """Save a whole model again, so that a pack holds known files and nothing else."""
    network = load_network(source)
    if getattr(network.config, "quantization_config", None):
        raise EngineError("The model is quantised. Import its unquantised weights.")
    pack_files.of_model(Path(source), network, out, decoder)
    shards.write(network, shards.weights_of(network), out, put)


def merge(base: Path, adapter: Path, out: Path, decoder: Decoder, put: Put = shards.put_in_place) -> None:
    """Merge and write one shard at a time, then check the files against the adapter."""
    with torch.no_grad(), _leaving_cores(shards.WRITERS):
        expected = _write_merged(base, adapter, out, decoder, put)
        merge_check.check(out, expected)


@contextmanager
def _leaving_cores(count: int) -> Iterator[None]:
    """torch's threads wait for each other at every operation, so none may share a core with a writer."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads - count))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def _write_merged(base: Path, adapter: Path, out: Path, decoder: Decoder, put: Put) -> dict[str, Expected]:
    """The base's tensors are views of its mapped files, so what the adapter leaves alone is never read."""
    network = load_network(base)
    names, ties = list(network.state_dict()), _ties(network)
    saved = set(shards.weights_of(network))
    changed = adapters.attach(network, adapter)
    layers = {layer.name: layer for layer in adapters.layers_of(network)}

    expected: dict[str, Expected] = {}
    tied = [layers[layer_name(name)] for group in ties for name in group]
    if any(layer.name in changed for layer in tied):
        expected = _merge_apart(tied)
        changed |= expected.keys()
        if not all(_still_equal(group, layers) for group in ties):
            saved.update(*ties)
            network.config.tie_word_embeddings = network.config.get_text_config().tie_word_embeddings = False
    pack_files.of_child(base, adapter, network, out, decoder)

    def changes(shard: list[str]) -> Weights:
        own_layers = [layers[name] for name in dict.fromkeys(map(layer_name, shard))]
        for layer in own_layers:
            if layer.name in changed and layer.name not in expected:
                expected[layer.name] = _merge_layer(layer)
        merged = {name: _tensor(name, layers) for name in shard if layer_name(name) in changed}
        for layer in own_layers:
            layer.release()
        return merged

    weights = {name: _tensor(name, layers) for name in names if name in saved}
    shards.write(network, weights, out, put, base, changes)
    return expected


def _tensor(name: str, layers: dict[str, Layer]) -> Tensor:
    return layers[layer_name(name)].tensors[name].detach()


def _ties(network: Any) -> list[list[str]]:
    """Each group of names that stand for one weight."""
    names: dict[Tensor, list[str]] = {}
    for name, weight in network.named_parameters(remove_duplicate=False):
        names.setdefault(weight, []).append(name)
    return [group for group in names.values() if len(group) > 1]


def _merge_apart(tied: list[Layer]) -> dict[str, Expected]:
    """An update to one of two tied layers must neither reach the other nor be dropped on saving."""
    for layer in tied:
        for name, weight in layer.inner.named_parameters(recurse=False):
            setattr(layer.inner, name, nn.Parameter(weight.clone(), requires_grad=False))
    return {layer.name: _merge_layer(layer) for layer in tied}


def _still_equal(group: list[str], layers: dict[str, Layer]) -> bool:
    first, *others = (_tensor(name, layers) for name in group)
    return all(torch.equal(first, other) for other in others)


def _merge_layer(layer: Layer) -> Expected:
    """Add the adapter in fp32, and round each sum once, to the dtype that its tensor had."""
    dtypes = {name: tensor.dtype for name, tensor in layer.tensors.items() if tensor.is_floating_point()}
    if _has_plain_lora(layer):
        expected = merge_check.expect(layer, dtypes.values())
        layer.inner.weight.data = _with_lora(layer.inner.weight, layer.outer)
        return expected

    _cast(layer, dict.fromkeys(dtypes, torch.float32))
    try:
        expected = merge_check.expect(layer, dtypes.values())
        for wrapper in layer.wrappers:
            if isinstance(wrapper, BaseTunerLayer):
                wrapper.merge()
    except (RuntimeError, ValueError) as error:
        raise EngineError(f"The adapter cannot be merged into {layer.name}: {str(error)[:300]}") from error
    _cast(layer, dtypes)
    if any(tensor.isnan().any() for tensor in layer.tensors.values()):
        raise EngineError(
            f"The adapter leaves some of {layer.name} without a value. If it adds tokens, save it with "
            "save_embedding_layers=True."
        )
    return expected


def _cast(layer: Layer, dtypes: dict[str, torch.dtype]) -> None:
    for name, dtype in dtypes.items():
        tensor = layer.tensors[name]
        tensor.data = tensor.data.to(dtype)


def _has_plain_lora(layer: Layer) -> bool:
    if type(layer.outer) is not lora.Linear or type(layer.outer.base_layer) is not nn.Linear:
        return False
    return not layer.outer.lora_variant and not layer.outer.lora_bias["default"]


def _with_lora(weight_OI: Tensor, wrapper: Any) -> Tensor:
    """PEFT's own sum, step for step, but a few rows at a time, which is several times as fast."""
    down_RI, up_OR = wrapper.lora_A["default"].weight, wrapper.lora_B["default"].weight
    merged_OI = torch.empty_like(weight_OI)
    rows = max(16, WEIGHTS_AT_ONCE // weight_OI.shape[1])
    for weight, up, merged in zip(
        weight_OI.split(rows), up_OR.split(rows), merged_OI.split(rows), strict=True
    ):
        update = (up @ down_RI).mul_(wrapper.scaling["default"])
        merged.copy_(update.add_(weight.float()))
    return merged_OI
