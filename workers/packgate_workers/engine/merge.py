"""Write a pack's folder: from a whole model, or from a pack and an adapter."""

import copy
import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel
from peft.tuners.tuners_utils import BaseTunerLayer
from peft.utils import get_peft_model_state_dict
from safetensors.torch import load_file
from transformers import AutoTokenizer, GenerationConfig

from packgate_workers.engine import EngineError
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.model import load_network


def normalise(source: Path, out: Path, decoder: Decoder) -> None:
    """Save a whole model again, so that a pack holds known files and nothing else."""
    network = load_network(source)
    if getattr(network.config, "quantization_config", None):
        raise EngineError("The model is quantised. Import its unquantised weights.")
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if not tokenizer.encode("a 1", add_special_tokens=False):
        raise EngineError("The model has no tokenizer files.")
    for where_from in ("name_or_path", "is_local", "local_files_only"):
        tokenizer.init_kwargs.pop(where_from, None)
    tokenizer.save_pretrained(out)
    _save(network, out, decoder, tokenizer.eos_token_id)


def merge(base: Path, adapter: Path, out: Path, decoder: Decoder) -> None:
    """Add the adapter to each layer in fp32, and cast the sum once to the base's dtype."""
    network = load_network(base)
    dtype, weights = network.dtype, load_file(adapter / "adapter_model.safetensors")
    _untie_if_adapted(network, list(weights))
    adapted = _attach(network, adapter, weights)
    for layer in adapted.modules():
        if isinstance(layer, BaseTunerLayer):
            layer.float().merge(safe_merge=True)
            layer.to(dtype)
    shutil.copytree(base, out, ignore=shutil.ignore_patterns("model*"), copy_function=shutil.copyfile)
    _save(adapted.unload().to(dtype), out, decoder)


def _attach(network: Any, adapter: Path, weights: dict[str, torch.Tensor]) -> Any:
    """PEFT only warns of weights that find no layer, and the pack would silently be its base."""
    config = LoraConfig.from_pretrained(adapter)
    config.base_model_name_or_path = None
    try:
        adapted = PeftModel.from_pretrained(network, adapter, config=config, torch_device="cpu")
    except (RuntimeError, ValueError) as error:
        raise EngineError(f"The adapter does not fit its base: {str(error)[:300]}") from error
    expected = get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if odd := sorted(name for name in expected.keys() ^ weights.keys() if "lora_" in name):
        raise EngineError(f"The adapter does not fit its base: only one of them has {odd[0]}.")
    return adapted


def _untie_if_adapted(network: Any, adapter_weights: list[str]) -> None:
    """An update to one of two tied layers must neither reach the other nor be dropped on saving."""
    head, embeddings = network.get_output_embeddings(), network.get_input_embeddings()
    names = [name for name, module in network.named_modules() if module in (head, embeddings)]
    adapted = any(f".{name}." in weight for name in names for weight in adapter_weights)
    if adapted and head.weight is embeddings.weight:
        head.weight = copy.deepcopy(head.weight)
        network.config.tie_word_embeddings = False


def _save(network: Any, out: Path, decoder: Decoder, tokenizer_end: int | None = None) -> None:
    own = network.generation_config
    ends = own.eos_token_id if isinstance(own.eos_token_id, list) else [own.eos_token_id]
    ends = [token for token in dict.fromkeys([*ends, tokenizer_end]) if token is not None]
    # Only the special tokens carry over: a model's own settings may turn on sampling or a penalty.
    network.generation_config = GenerationConfig(
        bos_token_id=own.bos_token_id,
        eos_token_id=ends or None,
        pad_token_id=next((token for token in (own.pad_token_id, *ends) if token is not None), None),
        do_sample=False,
        max_new_tokens=decoder.max_new_tokens,
        repetition_penalty=decoder.repetition_penalty,
    )
    vars(network.config).pop("auto_map", None)
    network.save_pretrained(out)
