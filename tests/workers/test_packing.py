"""Imports and merges as jobs, up to the stored pack. The models are large enough to have shards."""

import itertools
import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from peft import AutoPeftModelForCausalLM, LoraConfig, get_peft_model
from safetensors.torch import load_file, save
from sqlmodel import select
from transformers import AutoModelForCausalLM, BertConfig

import tiny
from packgate.core.errors import Invalid
from packgate.core.hashing import digest
from packgate.jobs import jobs
from packgate.maintenance import gc
from packgate.packs import packs, sources
from packgate.schemas.recipes import Recipe
from packgate.storage.tables import Pack, Progress
from packgate_workers import packing
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError, shards
from packgate_workers.packing import adapters, staging
from packgate_workers.training.long_run import Trained

pytestmark = [pytest.mark.embedded, pytest.mark.filterwarnings("ignore::UserWarning")]

TOKENS = torch.tensor([[1, 3, 7, 8, 20, 21, 2, 4, 30]])


@pytest.fixture
def source(tmp_path, registry):
    torch.manual_seed(0)
    config = tiny.config(num_hidden_layers=4, hidden_size=128, intermediate_size=256, initializer_range=0.1)
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path / "roots" / "model")
    tiny.tokenizer().save_pretrained(tmp_path / "roots" / "model")
    return tmp_path / "roots" / "model"


@pytest.fixture
def packed(api, registry, upload):
    """Runs an import as far as its pack, or `work` in its place."""
    upload()

    def packed(source, model="default", work=packing.imported, **request):
        api.put(f"/models/{model}", json={"suites": ["sums"]})
        answer = api.post("/packs", json={"source": str(source), "model": model, **request})
        assert answer.is_success, answer.text
        with registry.write() as session:
            job = jobs.claim(session, jobs.get(session, answer.json()["id"]), "worker", 60)
        pack = work(Attempt(registry, job.id, job.attempt), jobs.request_of(job))
        api.post(f"/jobs/{job.id}/cancel")
        return pack

    return packed


@pytest.fixture
def checked_out(registry, tmp_path):
    numbers = itertools.count()

    def checked_out(files):
        registry.store.check_out(files, folder := tmp_path / f"out{next(numbers)}")
        return folder

    return checked_out


def adapter_for(base, out, **options):
    config = LoraConfig(**{"task_type": "CAUSAL_LM", "target_modules": ["q_proj"], "r": 4} | options)
    adapted = get_peft_model(AutoModelForCausalLM.from_pretrained(base), config)
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += 0.05 * torch.randn_like(weight)
    adapted.save_pretrained(out)
    return out


def logits(network):
    return network(input_ids=TOKENS).logits.detach()


def test_a_child_adds_only_the_shards_that_its_adapter_changes(packed, source, registry, checked_out):
    parent = packed(source)
    adapter = adapter_for(source, source.with_name("adapter"), layers_to_transform=[2, 3])
    before = registry.store.listing()
    child = packed(adapter)

    after = registry.store.listing()
    folder = checked_out(child.files)
    new = [file for file in child.files if file["sha256"] not in before]
    changed = [name for file in new for name in load_file(folder / file["path"])]
    assert {name.rsplit(".", 2)[0] for name in changed} == {f"model.layers.{n}.self_attn" for n in (2, 3)}
    shared = packs.weights(parent.files) & packs.weights(child.files)
    assert len(shared) == 8 and all(after[sha256] == before[sha256] for sha256 in shared)
    expected = logits(AutoPeftModelForCausalLM.from_pretrained(adapter))
    assert torch.allclose(logits(AutoModelForCausalLM.from_pretrained(folder)), expected, atol=1e-4)


def test_the_same_weights_give_the_same_files_however_they_came(packed, source):
    other = shutil.copytree(source, source.with_name("sharded"), ignore=shutil.ignore_patterns("model*"))
    AutoModelForCausalLM.from_pretrained(source).save_pretrained(other, max_shard_size="300KB")
    first, second = packed(source), packed(other, decoding={"stop": ["zzz"]})
    assert first.digest != second.digest
    assert packs.weights_id(first.files) == packs.weights_id(second.files)


def test_a_shard_has_the_bytes_that_the_safetensors_library_writes(tmp_path):
    tensors = {f"{dtype}.{n}": torch.rand(n, 3).to(dtype) for dtype in shards._DTYPES for n in (10, 2, 0)}
    tensors["scalar"] = torch.tensor(2.5)
    assert b"".join(shards.serialised(tensors)) == save(tensors, {"format": "pt"})


@pytest.mark.parametrize(("as_adapter", "shard_size"), [(False, "50GB"), (True, "50GB"), (False, "1MB")])
def test_weights_that_were_stored_as_transformers_cuts_them_are_recognised(
    packed, source, registry, checked_out, tmp_path, as_adapter, shard_size
):
    model, pack = AutoModelForCausalLM.from_pretrained(source), packed(source)
    if as_adapter:
        source = adapter_for(source, source.with_name("adapter"), target_modules="all-linear")
        model, pack = AutoPeftModelForCausalLM.from_pretrained(source).merge_and_unload(), packed(source)
    model.save_pretrained(tmp_path / "whole", max_shard_size=shard_size)
    weights = [file for file in registry.store.put_folder(tmp_path / "whole") if "model" in file["path"]]
    others = [file for file in pack.files if not file["path"].startswith("model")]
    files = sorted(weights + others, key=lambda file: file["path"])
    with registry.write() as session:
        facts = pack.model_dump(exclude={"id", "seq"}) | {"collected_at": pack.created_at}
        session.add(Pack(**facts | {"id": "old", "files": files, "digest": digest(files), "source": "old"}))
    for sha256 in packs.weights(files):
        registry.store.remove(sha256)

    again = packed(source)
    assert (again.id, again.collected_at) == ("old", None)
    child = packed(adapter_for(checked_out(again.files), tmp_path / "roots" / "next"), base="old")
    expected = logits(AutoPeftModelForCausalLM.from_pretrained(tmp_path / "roots" / "next"))
    found = logits(AutoModelForCausalLM.from_pretrained(checked_out(child.files)))
    assert torch.allclose(found, expected, atol=1e-4)


def test_collected_weights_come_back_to_every_pack_that_has_them(packed, source, registry, api):
    first = packed(source)
    assert gc.collect(registry, 1, dry_run=False).packs == [first.id]
    assert packed(source, decoding={"max_new_tokens": 7}).id != first.id
    shard = next(file["path"] for file in first.files if file["path"].endswith(".safetensors"))
    assert api.get(f"/packs/{first.id}/files/{shard}").status_code == 200


def test_a_child_inherits_decoding_only_within_its_model(packed, source, registry):
    packed(source, "sql", decoding={"stop": [";"], "max_new_tokens": 9})
    adapter = adapter_for(source, source.with_name("adapter"))
    assert packed(adapter, "sql").decoding["stop"] == [";"]
    other = packed(adapter, "chat", decoding={"repetition_penalty": 1.5})
    assert other.decoding == {"max_new_tokens": 512, "stop": [], "repetition_penalty": 1.5}
    assert not any(map(registry.store.fault, registry.store.listing()))


def base_of(folder):
    config = json.loads((folder / "adapter_config.json").read_text())
    return config["base_model_name_or_path"], config["revision"]


@pytest.fixture
def from_root(packed, source, checked_out):
    return lambda pack: checked_out(packed(source, work=lambda attempt, _: adapters.from_root(attempt, pack)))


def test_after_three_trainings_peft_loads_one_adapter_over_the_imported_model(
    packed, source, checked_out, from_root, tmp_path
):
    line = [packed(source)]
    for options in (
        {"lora_alpha": 16},
        {"target_modules": ["q_proj", "up_proj"], "r": 2, "use_rslora": True, "layers_to_transform": [3]},
        {"target_modules": ["q_proj"], "rank_pattern": {"q_proj": 8}, "alpha_pattern": {"q_proj": 3}},
    ):
        adapter = adapter_for(checked_out(line[-1].files), tmp_path / f"adapter{len(line)}", **options)
        trained = Trained(line[-1], adapter, Recipe(), SimpleNamespace(digest=None, seq=1), set(), {})
        line.append(packed(source, work=lambda attempt, _, own=trained: packing.from_training(attempt, own)))

    whole = from_root(line[3])
    assert {path.name for path in whole.iterdir()} == set(sources.ADAPTER)
    assert base_of(whole) == base_of(checked_out(line[1].adapter)) == (str(source), None)
    assert base_of(checked_out(line[3].adapter)) == ("packgate/default", line[2].digest[:40])
    expected = logits(AutoModelForCausalLM.from_pretrained(checked_out(line[3].files)))
    assert torch.allclose(logits(AutoPeftModelForCausalLM.from_pretrained(whole)), expected, atol=1e-4)


def test_an_adapter_names_its_base_as_the_hub_does_until_that_name_has_meant_two_models(
    packed, source, checked_out, monkeypatch
):
    monkeypatch.setattr(staging, "_downloaded", lambda _: {path.name: path for path in source.iterdir()})
    root, adapter = packed("someone/model@v2"), adapter_for(source, source.with_name("adapter"))
    assert base_of(checked_out(packed(adapter, base=root.id).adapter)) == ("someone/model", "v2")

    AutoPeftModelForCausalLM.from_pretrained(adapter).merge_and_unload().save_pretrained(source)
    moved = packed("someone/model@v2")
    child = packed(adapter, base=moved.id)
    assert base_of(checked_out(child.adapter)) == ("packgate/default", moved.digest[:40])


def test_an_adapter_that_is_more_than_plain_lora_is_the_one_from_the_root_only_alone(
    packed, source, from_root
):
    root = packed(source)
    first = packed(adapter_for(source, source.with_name("dora"), use_dora=True))
    second = packed(adapter_for(source, source.with_name("plain")), base=first.id)
    assert json.loads((from_root(first) / "adapter_config.json").read_text())["use_dora"]
    with pytest.raises(Invalid, match=f"the adapter of {first.id} sets use_dora"):
        from_root(second)
    with pytest.raises(Invalid, match="imported whole"):
        from_root(root)


def test_the_user_is_told_that_unsloths_name_was_matched(packed, source, registry, monkeypatch):
    monkeypatch.setattr(staging, "_downloaded", lambda _: {path.name: path for path in source.iterdir()})
    root, adapter = packed("Qwen/Tiny"), adapter_for(source, source.with_name("adapter"))
    config = adapter / "adapter_config.json"
    config.write_text(config.read_text().replace(str(source), "unsloth/tiny-unsloth-bnb-4bit"))
    child = packed(adapter)
    with registry.read() as session:
        said = [row.data.get("message") for row in session.exec(select(Progress).filter_by(job=child.job))]
    assert child.parent == root.id
    assert any("bnb-4bit. It is merged into the unquantised weights of Qwen/Tiny" in f"{one}" for one in said)


def test_a_model_that_cannot_run_is_refused_before_anything_is_stored(packed, source, registry):
    config = tiny.config(BertConfig, num_key_value_heads=4)
    AutoModelForCausalLM.from_config(config).save_pretrained(source)
    before = registry.store.listing()
    with pytest.raises(EngineError, match="bert is not a causal language model"):
        packed(source)
    assert registry.store.listing() == before


def test_a_folder_in_mlflows_layout_is_the_same_pack(packed, source):
    logged = source.with_name("logged")
    shutil.copytree(source, logged / "model", ignore=shutil.ignore_patterns("tokenizer*", "chat*"))
    tiny.tokenizer().save_pretrained(logged / "components" / "tokenizer")
    (logged / "MLmodel").write_text("flavors: {transformers: {}}")
    parent = packed(source)
    assert packed(logged).id == parent.id

    shutil.rmtree(logged / "model")
    with pytest.raises(AssertionError, match="save_pretrained=False"):
        packed(logged)
    adapter_for(source, logged / "peft")
    assert packed(logged).parent == parent.id
