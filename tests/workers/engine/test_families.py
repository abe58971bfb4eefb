"""A dozen of the types that `sweep` takes through import, generation, training and merge."""

import pytest
import torch

import architectures
import sweep
from packgate_workers.engine import EngineError, probe
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import normalise
from packgate_workers.engine.model import Model, load_network

PATHS = {
    "qwen3_5_text": "padded",
    "lfm2": "padded",
    "gpt_oss": "padded",
    "gemma4_text": "padded",
    "phi3": "packed",
    "qwen2_moe": "packed",
    "deepseek_v3": "packed",
    "qwen3_moe": "packed",
    "gemma3": "packed",
    "mistral3": "packed",
    "bart": "same length",
    "doge": "padded",
}
WITH_EXPERTS = ("gpt_oss", "qwen2_moe", "deepseek_v3", "qwen3_moe")


@pytest.mark.parametrize("model_type", PATHS)
def test_a_family_generates_trains_and_merges_as_plain_transformers_does(model_type, tmp_path):
    found = sweep.examine(architectures.build(model_type, tmp_path / "source"), tmp_path)
    assert (found["result"], found["path"]) == ("right", PATHS[model_type])
    assert ("experts" in found["trained"]) == (model_type in WITH_EXPERTS)


@pytest.mark.parametrize(("model_type", "reason"), [("xlm", "not a causal"), ("rwkv", "its own weights")])
def test_what_cannot_run_is_refused_with_the_reason(model_type, reason, tmp_path):
    with pytest.raises(EngineError, match=reason):
        probe.check_runs(load_network(architectures.build(model_type, tmp_path)))


def test_the_probe_crosses_a_window_that_is_far_longer_than_its_rows(tmp_path):
    """Llama 4 attends within fixed chunks, which the fused kernel would take for a sliding window."""
    source = architectures.build(
        "llama4_text", tmp_path / "source", attention_chunk_size=100, attn_temperature_tuning=False
    )
    normalise(source, tmp_path / "pack", Decoder())
    model = Model(tmp_path / "pack", sweep.CPU, fixed_shapes=True)
    assert (model.runner.fused, model.config.attention_chunk_size) == (False, 100)
    assert "not fused, as that changes its logits" in model.path["path_reason"]


def test_a_config_is_probed_once_in_a_process(untrained):
    Model(folder := untrained())
    passes = []
    with torch.nn.modules.module.register_module_forward_hook(lambda *_: passes.append(1)):
        assert Model(folder).path == {"path": "packed"}
    assert not passes
