import pytest
import torch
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
        network.to(dtype).save_pretrained(tmp_path / "source")
        tiny.tokenizer().save_pretrained(tmp_path / "source")
        normalise(tmp_path / "source", tmp_path / "base", Decoder())
        return tmp_path / "base"

    return untrained
