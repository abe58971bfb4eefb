"""One LoRA that does the work of several that were merged in turn: their ranks, side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from peft import LoraConfig, get_peft_model
from peft.tuners import lora
from safetensors import safe_open
from torch import Tensor
from transformers import MODEL_FOR_CAUSAL_LM_MAPPING

from packgate_workers.engine import adapters
from packgate_workers.engine.model import load_network

# With these, PEFT adds something other than the product of the two matrices.
_VARIANTS = ("use_dora", "use_bdlora", "kasa_config")


class Factors(NamedTuple):
    """Laid out as PEFT does for a stack of experts. A linear layer is a stack of one."""

    down_ERI: Tensor
    up_ORE: Tensor  # with the scaling in it


def obstacle(adapter: Path) -> str | None:
    """What makes it more than a plain LoRA, so that it cannot be added to others."""
    config = adapters.read_config(adapter)
    for name in _VARIANTS:
        if getattr(config, name):
            return f"sets {name}"
    if config.init_lora_weights in adapters.REPEATABLE_STARTS:
        return f"has init_lora_weights={config.init_lora_weights!r}, which changes the base"
    with safe_open(adapter / adapters.WEIGHTS, "pt") as file:
        names = file.keys()
        for name in names:
            if not name.endswith((".lora_A.weight", ".lora_B.weight")):
                return f"holds {name.removeprefix(adapters.PREFIX)}"
            if len(file.get_slice(name).get_shape()) != 2:
                return "adapts a convolution"
    return None


@torch.no_grad()
def concatenate(pack: Path, line: Sequence[Path], out: Path) -> None:
    """No adapter of `line` has an obstacle. Only the shapes of `pack` are used: any of the line will do."""
    network = load_network(pack)
    steps: dict[str, list[Factors]] = defaultdict(list)
    wrappers = {}
    for adapter in line:
        adapters.attach(network, adapter)
        for target, wrapper in _wrappers(network):
            steps[target].append(_factors(wrapper))
            wrappers[target] = wrapper
        _detach(network)

    # One rank for all layers, as serving engines do not read rank_pattern.
    rank = max(sum(step.down_ERI.shape[1] for step in own) for own in steps.values())
    config = _config(network, wrappers, rank)
    layers = list(config.target_modules)
    adapted = get_peft_model(network, config)
    for target, wrapper in _wrappers(network):
        _fill(wrapper, steps[target])
    # PEFT shortens the names, and on loading would take a shared expert's `gate_proj` for all experts'.
    adapted.peft_config["default"].target_modules = sorted(layers)
    adapted.save_pretrained(out, save_embedding_layers=False)
    (out / "README.md").unlink()


def _wrappers(network: Any) -> Iterator[tuple[str, Any]]:
    """Each with the name of the layer or the parameter that it adapts."""
    for layer in adapters.layers_of(network):
        for wrapper in layer.wrappers:
            is_for_parameter = isinstance(wrapper, lora.ParamWrapper)
            yield f"{layer.name}.{wrapper.parameter_name}" if is_for_parameter else layer.name, wrapper


def _matrices(wrapper: Any) -> tuple[Tensor, Tensor]:
    """Views of its A and B, in the shapes of `Factors`."""
    rank = wrapper.r["default"]
    down, up = wrapper.lora_A["default"].weight, wrapper.lora_B["default"].weight
    return down.unflatten(0, (-1, rank)), up.unflatten(1, (rank, -1))


def _factors(wrapper: Any) -> Factors:
    down_ERI, up_ORE = _matrices(wrapper)
    return Factors(down_ERI, up_ORE * wrapper.scaling["default"])


def _fill(wrapper: Any, steps: list[Factors]) -> None:
    for matrix, parts in zip(_matrices(wrapper), zip(*steps, strict=True), strict=True):
        joined = torch.cat(parts, 1)
        matrix.zero_()
        matrix[:, : joined.shape[1]] = joined


def _detach(network: Any) -> None:
    for layer in list(adapters.layers_of(network)):
        if layer.wrappers:
            network.set_submodule(layer.name, layer.inner)
    vars(network).pop("peft_config", None)


def _config(network: Any, wrappers: dict[str, Any], rank: int) -> Any:
    parameters = [target for target, wrapper in wrappers.items() if isinstance(wrapper, lora.ParamWrapper)]
    # With no task, PEFT records the network's class, and so loads a multimodal wrapper as the base.
    is_causal = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(network.config), None) is type(network)
    return LoraConfig(
        task_type="CAUSAL_LM" if is_causal else None,
        r=rank,
        lora_alpha=rank,
        target_modules=[target for target in wrappers if target not in parameters],
        target_parameters=sorted(parameters) or None,
        fan_in_fan_out=any(wrapper.fan_in_fan_out for wrapper in wrappers.values()),
    )
