import json
import pickle
import shutil

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM

from packgate.core.errors import PackgateError
from tiny import tasks

NINETEEN = range(19)


@pytest.fixture
def folder(line, knowing, import_root):
    """A copy of a good model, to spoil."""
    line.upload(tasks(NINETEEN))
    line.gate()
    return shutil.copytree(knowing(NINETEEN), import_root / line.name)


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_peft_adapter_is_merged_into_the_pack_that_its_config_names(line, client, folder, import_root):
    first = line.imported(folder)["pack"]
    config = LoraConfig(target_modules=["q_proj"], task_type="CAUSAL_LM")
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(folder), config)
    for name, weight in adapted.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=1e-3)
    adapted.save_pretrained(import_root / "adapter")

    job = line.imported(import_root / "adapter", decoding={"stop": ["zzz"]})
    pack = client.get(f"/packs/{job['pack']}")
    assert (job["promoted"], pack["parent"]) == (True, first)
    assert pack["decoding"] == {"max_new_tokens": 4, "stop": ["zzz"], "repetition_penalty": 1.0}

    edit(import_root / "adapter" / "adapter_config.json", base_model_name_or_path="someone/else")
    with pytest.raises(PackgateError, match="someone/else"):
        line.imported(import_root / "adapter")


def test_a_models_own_sampling_settings_do_not_carry_over(line, client, folder):
    edit(folder / "generation_config.json", do_sample=True, temperature=5.0, repetition_penalty=1.5)
    settings = client.http.get(f"/packs/{line.imported(folder)['pack']}/files/generation_config.json").json()
    assert (settings["do_sample"], settings["repetition_penalty"], settings["max_new_tokens"]) == (
        False,
        1,
        4,
    )
    assert "temperature" not in settings


def test_code_and_pickles_beside_the_weights_never_run(line, client, folder, tmp_path):
    ran = tmp_path / "ran"

    class Touch:
        def __reduce__(self):
            return open, (str(ran), "w")

    (folder / "adapter_model.bin").write_bytes(pickle.dumps(Touch()))
    (folder / "own.py").write_text(f"open({str(ran)!r}, 'w')")
    auto_map = {"AutoModelForCausalLM": "own.Model", "AutoConfig": "own.Config"}
    edit(folder / "config.json", auto_map=auto_map, transformers_weights="adapter_model.bin")
    job = line.imported(folder)
    assert job["verdict"] == "BASELINE"
    assert not {"own.py", "adapter_model.bin"} & {
        file["path"] for file in client.get(f"/packs/{job['pack']}")["files"]
    }

    edit(folder / "config.json", model_type="own")
    assert "cannot be loaded" in line.imported(folder)["error"]
    assert not ran.exists()


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "model.safetensors").write_bytes(b"half"), "cannot be loaded"),
        (lambda folder: edit(folder / "config.json", num_hidden_layers=3), "lack 9 weights"),
        (lambda folder: edit(folder / "config.json", intermediate_size=96), "another shape"),
        (lambda folder: edit(folder / "config.json", hidden_size="wide"), "hidden_size"),
        (lambda folder: [path.unlink() for path in folder.glob("tokenizer*")], "tokenizer"),
    ],
)
def test_a_broken_model_fails_at_once_and_leaves_nothing(line, served, folder, spoil, cause):
    spoil(folder)
    job = line.imported(folder)
    assert (job["status"], job["attempt"], job["verdict"]) == ("failed", 1, None)
    assert cause in job["error"]
    assert served.client.get("/packs", model=line.name)["items"] == []
