import pytest
import torch
import transformers
from transformers import AutoModelForCausalLM

import tiny
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import normalise


@pytest.fixture
def untrained(tmp_path):
    """A pack's folder with random weights, large enough that its outputs vary with the prompt."""

    def untrained(dtype=torch.float32, **config):
        torch.manual_seed(0)
        network = AutoModelForCausalLM.from_config(tiny.config(initializer_range=0.2, **config))
        for name, weight in network.named_parameters():
            if "norm" in name:  # they start as ones or zeros, which would hide a norm that left them out
                weight.data += 0.1 * torch.randn_like(weight)
        network.to(dtype).save_pretrained(tmp_path / "source")
        (words := tiny.tokenizer()).add_tokens("a")  # Qwen2's tokenizer class finds no other in a text
        words.save_pretrained(tmp_path / "source")
        normalise(tmp_path / "source", tmp_path / "base", Decoder())
        return tmp_path / "base"

    return untrained


ARCHITECTURES = {
    "llama": {},
    "qwen2": {"kind": transformers.Qwen2Config},
    "qwen3": {"kind": transformers.Qwen3Config},
    "mistral": {"kind": transformers.MistralConfig, "sliding_window": 5},
    "gemma2": {"kind": transformers.Gemma2Config, "sliding_window": 5, "query_pre_attn_scalar": 16},
    "olmo": {"kind": transformers.OlmoConfig, "clip_qkv": 2.0},  # it clips in place
    "gpt2": {"kind": transformers.GPT2Config, "num_key_value_heads": 4},
}


@pytest.fixture(params=ARCHITECTURES)
def architecture(request):
    return ARCHITECTURES[request.param]
