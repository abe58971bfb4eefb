import pytest

from packgate.core.errors import Invalid
from packgate.packs import bases, packs


@pytest.fixture
def base_of(registry):
    def base_of(name, base=None, **config):
        config |= {"peft_type": "LORA", "base_model_name_or_path": name}
        with registry.read() as session:
            return bases.of_adapter(session, "default", config, base).id

    return base_of


@pytest.fixture
def imported(registry, gated):
    def imported(id, source):
        gated(id)
        with registry.write() as session:
            packs.get(session, id).source = source

    return imported


def test_an_adapter_with_no_revision_is_not_merged_into_a_later_production(released, base_of):
    released("a")
    assert base_of("packgate/default") == "a"
    released("b")
    for revision in (None, "main"):
        with pytest.raises(Invalid, match="no fixed revision"):
            base_of("packgate/default", revision=revision)
    assert base_of("packgate/default", revision="v1") == "a"
    assert [base_of("x", base) for base in ("packgate/default", "packgate/default@1", "a")] == ["b", "a", "a"]


def test_the_base_of_a_queued_adapter_is_fixed_when_it_is_sent(api, released):
    released("a")
    job = api.post("/packs", json={"source": "some/adapter", "base": "packgate/default"}).json()
    assert job["request"]["base"] == "a"


def test_a_source_that_has_held_two_models_names_neither(imported, base_of):
    imported("a", "/models/latest")
    assert base_of("/models/latest/") == "a"
    imported("b", "/models/latest")
    with pytest.raises(Invalid, match="different weights: a, b"):
        base_of("/models/latest")


def test_a_revision_tells_two_imports_of_one_repository_apart(imported, base_of):
    imported("a", "org/model@one")
    imported("b", "org/model@two")
    assert base_of("org/model", revision="one") == "a"


@pytest.mark.parametrize(
    ("name", "source", "matches"),
    [
        ("unsloth/qwen3-8b-unsloth-bnb-4bit", "Qwen/Qwen3-8B", True),
        ("unsloth/Meta-Llama-3.1-8B-Instruct-bnb-4bit", "meta-llama/Llama-3.1-8B-Instruct", True),
        ("unsloth/gemma-3-4b-it-bnb-4bit", "unsloth/gemma-3-4b-it", True),
        ("unsloth/Qwen3-8B-Base-bnb-4bit", "Qwen/Qwen3-8B", False),
        ("unsloth/Qwen3-8B-bnb-4bit", "someone/Qwen3-8B", False),
        ("someone/Qwen3-8B-bnb-4bit", "Qwen/Qwen3-8B", False),
    ],
)
def test_unsloths_copy_is_matched_only_to_its_publishers_model(imported, base_of, name, source, matches):
    imported("a", source)
    if matches:
        assert base_of(name) == "a"
        assert source in bases.remark({"base_model_name_or_path": name}, source)
    else:
        with pytest.raises(Invalid, match="no stored pack"):
            base_of(name)
