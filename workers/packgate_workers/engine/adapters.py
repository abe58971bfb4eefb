"""Put a saved PEFT adapter on a network, or say why it cannot be merged there."""

import dataclasses
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, PeftModel, set_peft_model_state_dict
from peft.tuners.tuners_utils import BaseTunerLayer, check_target_module_exists
from peft.utils.other import ModulesToSaveWrapper, TrainableTokensWrapper
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoModelForCausalLM

from packgate_workers.engine import EngineError

CONFIG, WEIGHTS = "adapter_config.json", "adapter_model.safetensors"
PREFIX = "base_model.model."
UNMERGEABLE = {
    "alora_invocation_tokens": "aLoRA acts only after its invocation tokens",
    "layer_replication": "it adds blocks to the model",
    "arrow_config": "Arrow chooses among several adapters for each token",
    "use_qalora": "QA-LoRA pools the inputs of a quantised model",
    "megatron_config": "it is for Megatron's parallel layers",
}
# Other ways to start an adapter also change the base. PEFT repeats these two changes as it loads.
REPEATABLE_STARTS = ("pissa", "olora")
PLAIN_STARTS = (True, False, "gaussian", "eva", "orthogonal", "nora", "mica")


class Layer(NamedTuple):
    """A module with tensors of its own."""

    name: str  # in the plain network
    wrappers: list[Any]  # PEFT's, from the outside in
    inner: Any

    @property
    def outer(self) -> Any:
        """What the network calls."""
        return self.wrappers[0] if self.wrappers else self.inner

    @property
    def tensors(self) -> dict[str, Tensor]:
        """By their names in the plain network."""
        parameters = self.inner.named_parameters(self.name, recurse=False, remove_duplicate=False)
        return dict([*parameters, *self.inner.named_buffers(self.name, recurse=False)])

    def release(self) -> None:
        """A mapped file leaves the process's memory with the last of its tensors."""
        self.inner.to_empty(device="meta", recurse=False)


def layers_of(module: Any, name: str = "") -> Iterator[Layer]:
    wrappers = []
    while isinstance(module, ModulesToSaveWrapper | TrainableTokensWrapper | BaseTunerLayer):
        wrappers.append(module)
        if isinstance(module, ModulesToSaveWrapper):
            module = module.modules_to_save["default"]
        elif isinstance(module, TrainableTokensWrapper):
            module = module.token_adapter
        else:
            module = module.base_layer
    layer = Layer(name, wrappers, module)
    if layer.tensors:
        yield layer
    for child_name, child in module._modules.items():  # named_children gives a shared child only once
        if child is not None:
            yield from layers_of(child, f"{name}.{child_name}" if name else child_name)


def attach(network: Any, folder: Path) -> set[str]:
    """From now on the network computes with the adapter. Gives the names of the layers that it changes."""
    config, weights = read_config(folder), load_file(folder / WEIGHTS)
    for name, tensor in weights.items():
        if not tensor.isfinite().all():
            raise EngineError(f"The adapter's {name} is not finite: its training diverged.")
    try:
        seen = _as_trained(network, weights)
        resized = _resize_vocabulary(network, seen, config, weights)
        _spell_out_targets(config, seen, weights)
        adapted = PeftModel(seen, config).eval()
        found = set_peft_model_state_dict(adapted, weights)
    except (RuntimeError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise EngineError(f"The adapter does not fit its base: {str(error)[:300]}") from error
    _require_fit(adapted, found)
    if seen is not network:
        network.set_output_embeddings(seen.get_output_embeddings())

    missing = set(found.missing_keys)
    loaded = {tensor for name, tensor in adapted.state_dict(keep_vars=True).items() if name not in missing}
    changed = set()
    for layer in layers_of(network):
        if layer.wrappers or not loaded.isdisjoint(layer.tensors.values()):
            changed.add(layer.name)
    return changed | resized


def read_config(folder: Path) -> Any:
    settings = json.loads((folder / CONFIG).read_text())
    known = {field.name for field in dataclasses.fields(LoraConfig)}
    for name in [name for name, value in settings.items() if value]:
        if name in UNMERGEABLE:
            raise EngineError(f"The adapter sets {name}, and cannot be merged: {UNMERGEABLE[name]}.")
        if name not in known and (name.startswith("use_") or name.endswith("_config")):
            raise EngineError(f"The adapter sets {name}, which this worker's version of PEFT does not know.")
    if settings.get("task_type") not in (None, "CAUSAL_LM"):
        raise EngineError(f"The adapter's task_type is {settings['task_type']}, and a pack is a CAUSAL_LM.")
    start = settings.get("init_lora_weights", True)
    if start not in (*PLAIN_STARTS, *REPEATABLE_STARTS):
        raise EngineError(
            f"The adapter has init_lora_weights={start!r}, so it was trained on a changed base. Save it with "
            "path_initial_model_for_weight_conversion, or import the merged model."
        )
    settings = {name: value for name, value in settings.items() if name in known}
    settings |= {"base_model_name_or_path": None, "inference_mode": True, "lora_dropout": 0.0}
    return LoraConfig(**settings | {"init_lora_weights": start if start in REPEATABLE_STARTS else True})


def _require_fit(adapted: Any, found: Any) -> None:
    """PEFT only warns of weights that find no layer, and the pack would silently be its base."""
    # With the embeddings, PEFT saves what these wrappers hold a second time, under names it never reads.
    repeated = tuple(
        f"{name}.{part}."
        for name, module in adapted.named_modules()
        for part in ("modules_to_save", "token_adapter")
        if isinstance(module, ModulesToSaveWrapper | TrainableTokensWrapper)
    )
    homeless = [name for name in found.unexpected_keys if not name.startswith(repeated)]
    unfilled = [name for name in found.missing_keys if "lora_" in name]
    if homeless or unfilled:
        raise EngineError(f"The adapter does not fit its base: only one has {min(homeless + unfilled)}.")


def _as_trained(network: Any, weights: dict[str, Tensor]) -> Any:
    """The network, or its text model alone if the adapter knew no multimodal wrapper around it."""
    modules = dict(network.named_modules())
    if "model.layers" in modules or not any(name.startswith(f"{PREFIX}model.layers.") for name in weights):
        return network
    with torch.device("meta"):
        text_model = AutoModelForCausalLM.from_config(network.config.get_text_config())
    for module in modules.values():
        if type(module) is type(text_model):
            return module
    text_model.model = network.get_decoder()
    text_model.set_output_embeddings(network.get_output_embeddings())
    return text_model


def _resize_vocabulary(network: Any, seen: Any, config: Any, weights: dict[str, Tensor]) -> set[str]:
    """Give the embeddings and the output layer the rows that they had in training, and name them if so.

    New rows are NaN, so that one which the adapter does not fill is found.
    """
    ends = (network.get_input_embeddings(), network.get_output_embeddings())
    names = "|".join(re.escape(name) for name, module in seen.named_modules() if module in ends)
    whole = re.compile(rf"{PREFIX}({names})(\.token_adapter)?(\.base_layer)?\.weight")
    saved_rows = [len(tensor) for name, tensor in weights.items() if whole.fullmatch(name)]
    tokens = config.trainable_token_indices or []
    if isinstance(tokens, dict):
        tokens = [token for own in tokens.values() for token in own]
    old_rows = len(ends[0].weight)
    rows = saved_rows[0] if saved_rows else max(old_rows, max(tokens, default=0) + 1)
    if rows == old_rows:
        return set()
    if rows > old_rows + len(tokens) and not saved_rows:
        raise EngineError(f"The adapter trains token {rows - 1}, and its base has only {old_rows} tokens.")
    network.resize_token_embeddings(rows, mean_resizing=False)
    ends = (network.get_input_embeddings(), network.get_output_embeddings())
    for module in ends:
        module.weight[old_rows:] = torch.nan
    seen.set_output_embeddings(ends[1])
    return {name for name, module in network.named_modules() if module in ends}


def _spell_out_targets(config: Any, network: nn.Module, weights: dict[str, Tensor]) -> None:
    """PEFT reads a short target such as `gate_proj` as the fused experts too, for the sake of adapters
    from the time when each expert was a module. Only those are left to be read so."""
    if config.target_modules and not any(re.search(r"\.experts\.\d+\.", name) for name in weights):
        targets = {name for name, _ in network.named_modules() if check_target_module_exists(config, name)}
        config.target_modules = targets or config.target_modules
