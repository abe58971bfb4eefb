"""One LoRA that does the work of several that were merged in turn: their ranks, side by side."""

import json
import math
import re
from pathlib import Path

import torch
from peft import LoraConfig
from peft.utils.other import get_pattern_key
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import pad

from packgate_workers.engine.adapters import CONFIG, PLAIN_STARTS, PREFIX, WEIGHTS

MAX_RANK = 512  # the most that vLLM serves
_MATRIX = re.compile(rf"{PREFIX}(.+)\.lora_[AB]\.weight")

Factors = dict[str, tuple[Tensor, Tensor]]
"""By layer, the matrices A and B, with the scaling in B."""


def concatenate(adapters: list[Path], out: Path) -> bool:
    """False, with nothing written, if one of them is more than plain LoRA, or the rank would be too high."""
    line = []
    for adapter in adapters:
        factors = _plain_factors(adapter)
        if not factors:
            return False
        line.append(factors)
    # With and without a multimodal wrapper, the same block has two names.
    if len({frozenset(re.findall(r"(\S+?)\.\d+\.\S+", " ".join(factors))) for factors in line}) > 1:
        return False
    joined: Factors = {}
    for layer in sorted({layer for factors in line for layer in factors}):
        downs, ups = zip(*(factors[layer] for factors in line if layer in factors), strict=True)
        joined[layer] = torch.cat(downs), torch.cat(ups, 1)
    rank = max(len(down) for down, _ in joined.values())
    if rank > MAX_RANK:
        return False

    # One rank for all layers, as serving engines do not read rank_pattern.
    weights = {}
    for layer, (down_RI, up_OR) in joined.items():
        weights[f"{PREFIX}{layer}.lora_A.weight"] = pad(down_RI, (0, 0, 0, rank - len(down_RI)))
        weights[f"{PREFIX}{layer}.lora_B.weight"] = pad(up_OR, (0, rank - len(down_RI)))
    transposed = json.loads((adapters[0] / CONFIG).read_text()).get("fan_in_fan_out", False)
    config = LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=rank, fan_in_fan_out=transposed)
    config.target_modules, config.inference_mode = list(joined), True
    config.save_pretrained(out)
    save_file(weights, out / WEIGHTS, metadata={"format": "pt"})
    return True


def _plain_factors(adapter: Path) -> Factors | None:
    config, weights = json.loads((adapter / CONFIG).read_text()), load_file(adapter / WEIGHTS)
    if any(config.get(name) for name in ("target_parameters", "use_bdlora", "kasa_config")):
        return None
    if config.get("init_lora_weights", True) not in PLAIN_STARTS:
        return None
    alphas = config.get("alpha_pattern") or {}
    factors = {}
    for name, tensor in weights.items():
        matrix = _MATRIX.fullmatch(name)
        if not matrix or tensor.dim() != 2 or ".experts." in name:
            return None
        layer = matrix[1]
        down_RI, up_OR = (weights[f"{PREFIX}{layer}.lora_{side}.weight"].float() for side in "AB")
        alpha = alphas.get(get_pattern_key(alphas, layer), config.get("lora_alpha", 8))
        scaling = alpha / (math.sqrt(len(down_RI)) if config.get("use_rslora") else len(down_RI))
        factors[layer] = down_RI, up_OR * scaling
    return factors
