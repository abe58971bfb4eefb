"""A pack computes what PEFT computes with the adapter, in each form that PEFT saves."""

import json
import shutil

import pytest
import torch
import transformers
from peft import AutoPeftModel, AutoPeftModelForCausalLM, LoraConfig, PeftModel, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, GenerationConfig

import architectures
import tiny
from packgate_workers.engine import EngineError, cumulative, shards
from packgate_workers.engine import merge as merging
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge, normalise
from packgate_workers.engine.model import load_network

# PEFT warns of most of these forms.
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")

TOKENS = torch.tensor([[1, 3, 7, 8, 20, 21, 2, 4, 30, 31, 9, 10]])
TIED = {"tie_word_embeddings": True}
BIASED = {"attention_bias": True}
MOE = {
    "kind": transformers.Qwen3MoeConfig,
    "num_experts": 4,
    "num_experts_per_tok": 2,
    "moe_intermediate_size": 32,
}
DEEPSEEK = {
    "kind": transformers.DeepseekV3Config,
    "n_routed_experts": 4,
    "num_experts_per_tok": 2,
    "n_group": 1,
    "topk_group": 1,
    "moe_intermediate_size": 32,
    "first_k_dense_replace": 0,
    "num_key_value_heads": 4,
    "q_lora_rank": 16,
    "kv_lora_rank": 16,
    "qk_rope_head_dim": 16,
    "qk_nope_head_dim": 8,
    "v_head_dim": 16,
}
GEMMA = {"kind": transformers.Gemma3TextConfig, "query_pre_attn_scalar": 16, **TIED}
GPT2 = {"kind": transformers.GPT2Config, "num_key_value_heads": 4}
EXPERTS = ["mlp.experts.gate_up_proj", "mlp.experts.down_proj"]

FORMS = {
    "plain": ({}, {"target_modules": "all-linear"}),
    "dora": (BIASED, {"use_dora": True}),
    "rslora": ({}, {"use_rslora": True}),
    "patterns": ({}, {"rank_pattern": {"q_proj": 2}, "alpha_pattern": {"1.self_attn.v_proj": 40}}),
    "some blocks": ({}, {"layers_to_transform": [1]}),
    "all biases": (BIASED, {"bias": "all"}),
    "lora_bias": (BIASED, {"lora_bias": True}),
    "pissa": ({}, {"init_lora_weights": "pissa"}),
    "olora": ({}, {"init_lora_weights": "olora"}),
    "transposed": (GPT2, {"target_modules": ["c_attn", "c_fc"]}),
    "saved head and norms": ({}, {"modules_to_save": ["lm_head", "norm", "input_layernorm"]}),
    "saved mlp": ({}, {"modules_to_save": ["mlp"]}),
    "saved tied head": (TIED, {"modules_to_save": ["lm_head"]}),
    "saved tied embeddings": (TIED, {"modules_to_save": ["embed_tokens"]}),
    "saved, kept tied": (TIED, {"modules_to_save": ["embed_tokens"], "ensure_weight_tying": True}),
    "tied head": (TIED, {"target_modules": ["lm_head"]}),
    "scaled embeddings": (GEMMA, {"target_modules": ["embed_tokens", "q_proj"]}),
    "embeddings, kept tied": (TIED, {"target_modules": ["embed_tokens"], "ensure_weight_tying": True}),
    "tokens": ({}, {"trainable_token_indices": [7, 20]}),
    "tied tokens": (TIED, {"trainable_token_indices": [7, 20]}),
    "tied, scaled tokens": (GEMMA, {"trainable_token_indices": [7, 20]}),
    "fused experts": (MOE, {"target_parameters": EXPERTS}),
    "experts by their old names": (MOE, {"target_modules": ["gate_proj", "up_proj", "down_proj", "gate"]}),
    "saved router": (DEEPSEEK, {"target_modules": ["o_proj"], "modules_to_save": ["gate"]}),
    "all of deepseek": (DEEPSEEK, {"target_modules": "all-linear"}),
}


def trained(network, scale=0.05, **options):
    """With everything that PEFT would train moved at random."""
    torch.manual_seed(1)
    config = LoraConfig(
        **{"task_type": "CAUSAL_LM", "r": 4, "target_modules": ["q_proj", "v_proj"]} | options
    )
    adapted = get_peft_model(network, config).eval()
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += scale * torch.randn_like(weight)
    return adapted


def logits(network, tokens=TOKENS):
    with torch.no_grad():
        return network(input_ids=tokens).logits


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def merged(tmp_path):
    """Saves the adapter, if one is given, and merges what is saved."""

    def merged(base, adapted=None, **saving):
        if adapted:
            adapted.save_pretrained(tmp_path / "adapter", **saving)
        shutil.rmtree(tmp_path / "merged", ignore_errors=True)
        merge(base, tmp_path / "adapter", tmp_path / "merged", Decoder())
        return load_network(tmp_path / "merged")

    return merged


@pytest.mark.parametrize("form", FORMS)
def test_a_pack_gives_its_adapters_logits(untrained, merged, form):
    config, options = FORMS[form]
    base = untrained(**config)
    adapted = trained(load_network(base), **options)
    assert not torch.allclose(logits(adapted), logits(load_network(base)), atol=0.01)
    assert torch.allclose(logits(merged(base, adapted)), logits(adapted), atol=2e-4)


@pytest.mark.parametrize(
    "form", ["dora", "pissa", "transposed", "scaled embeddings", "tied, scaled tokens", "saved router"]
)
def test_a_half_precision_merge_is_not_refused_and_keeps_each_tensors_dtype(untrained, merged, form):
    config, options = FORMS[form]
    base = untrained(torch.bfloat16, **config)
    pack = merged(base, trained(load_network(base), **options))
    dtypes = {name: tensor.dtype for name, tensor in load_network(base).state_dict().items()}
    assert {name: tensor.dtype for name, tensor in pack.state_dict().items()} == dtypes


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
@pytest.mark.parametrize("scale", [0.05, 1e-5])
def test_a_half_precision_merge_adds_in_fp32_and_rounds_once(untrained, merged, tmp_path, dtype, scale):
    base = untrained(dtype, intermediate_size=4096)
    pack = merged(base, trained(load_network(base), scale, target_modules="all-linear")).state_dict()
    exact = PeftModel.from_pretrained(
        load_network(base, torch.float32), tmp_path / "adapter"
    ).merge_and_unload()
    assert all(torch.equal(pack[name], weight.to(dtype)) for name, weight in exact.state_dict().items())
    assert json.loads((tmp_path / "merged" / "config.json").read_text())["dtype"] in str(dtype)


def test_a_routers_fp32_weights_keep_every_bit(tmp_path, untrained, merged):
    network = load_network(untrained(torch.bfloat16, **DEEPSEEK))
    bias = network.model.layers[0].mlp.gate.e_score_correction_bias.uniform_(5, 5.01).clone()
    network.save_pretrained(tmp_path / "source")
    normalise(tmp_path / "source", tmp_path / "routed", Decoder())
    pack = merged(tmp_path / "routed", trained(network, target_modules=["o_proj"]))
    assert bias.dtype == torch.float32
    assert torch.equal(pack.model.layers[0].mlp.gate.e_score_correction_bias, bias)


@pytest.mark.parametrize(
    ("form", "stays"), [("tied tokens", True), ("saved, kept tied", True), ("tied head", False)]
)
def test_tied_layers_stay_tied_unless_the_adapter_parts_them(untrained, merged, form, stays):
    base = untrained(**TIED)
    pack = merged(base, trained(load_network(base), **FORMS[form][1]))
    assert (pack.config.tie_word_embeddings, pack.lm_head.weight is pack.model.embed_tokens.weight) == (
        stays,
        stays,
    )


def test_an_adapter_on_shared_experts_leaves_the_routed_ones(untrained, merged, tmp_path):
    base = untrained(**DEEPSEEK)
    shared = [
        name
        for name, _ in load_network(base).named_modules()
        if ".shared_experts." in name and "proj" in name
    ]
    adapted = trained(load_network(base), target_modules=shared)
    adapted.save_pretrained(tmp_path / "adapter")
    # As PEFT shortens a long list.
    edit(tmp_path / "adapter" / "adapter_config.json", target_modules=["gate_proj", "up_proj", "down_proj"])
    assert torch.allclose(logits(merged(base)), logits(adapted), atol=2e-4)


@pytest.mark.parametrize("form", ["plain", "dora", "saved head and norms", "tied tokens", "fused experts"])
def test_a_small_update_that_does_not_reach_the_files_is_refused(untrained, merged, monkeypatch, form):
    config, options = FORMS[form]
    base = untrained(torch.bfloat16, **config)
    adapted = trained(load_network(base), 2e-3, **options)
    last = {
        "saved head and norms": "lm_head",
        "tied tokens": "embed_tokens",
        "fused experts": "1.mlp.experts",
    }
    lost, original = last.get(form, "1.self_attn.v_proj"), load_network(base).state_dict()
    write = merging.shards.write

    def forgetful(network, weights, out, put, base, changes):
        def fewer(names):
            return {name: original[name] if lost in name else new for name, new in changes(names).items()}

        write(network, weights, out, put, base, fewer)

    merged(base, adapted)
    monkeypatch.setattr(merging.shards, "write", forgetful)
    with pytest.raises(EngineError, match=f"{lost} differs by more than rounding"):
        merged(base)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"alora_invocation_tokens": [3]}, "alora_invocation_tokens.*aLoRA"),
        ({"layer_replication": [[0, 2], [1, 2]]}, "layer_replication"),
        ({"init_lora_weights": "pissa_niter_2"}, "pissa_niter_2.*changed base"),
        ({"lora_bias": True}, "q_proj.*no bias"),
    ],
)
def test_what_cannot_be_merged_is_refused_by_name(untrained, merged, options, cause):
    base = untrained()
    with pytest.raises(EngineError, match=cause):
        merged(base, trained(load_network(base), **options))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"use_something_new": True}, "use_something_new"),
        ({"task_type": "SEQ_CLS"}, "SEQ_CLS"),
        ({"r": 5}, "does not fit"),
        ({"target_modules": ["q_proj"]}, "only one has .*v_proj"),
        ({"modules_to_save": ["norm"]}, "does not fit.*norm"),
        ({"trainable_token_indices": [10**9]}, "only 139 tokens"),
    ],
)
def test_a_config_that_does_not_describe_its_weights_is_refused(untrained, merged, tmp_path, changes, cause):
    base = untrained()
    trained(load_network(base)).save_pretrained(tmp_path / "adapter")
    edit(tmp_path / "adapter" / "adapter_config.json", **changes)
    with pytest.raises(EngineError, match=cause):
        merged(base)


@pytest.mark.parametrize("blocks", [1, 3])
def test_an_adapter_for_a_model_of_another_depth_is_refused(untrained, merged, tmp_path, blocks):
    trained(load_network(untrained(num_hidden_layers=blocks))).save_pretrained(tmp_path / "adapter")
    with pytest.raises(EngineError, match="does not fit"):
        merged(untrained())


def test_an_adapter_that_diverged_is_refused(untrained, merged):
    base = untrained()
    with pytest.raises(EngineError, match="not finite"):
        merged(base, trained(load_network(base), torch.nan))


def with_new_end(base, adapter):
    words, network = AutoTokenizer.from_pretrained(base), load_network(base)
    words.add_special_tokens({"eos_token": "<end>", "extra_special_tokens": ["<tool>"]})
    words.chat_template = tiny.TEMPLATE.replace("</s>", "<end>")
    words.save_pretrained(adapter)
    network.resize_token_embeddings(len(words), mean_resizing=False)
    return words, network


@pytest.mark.parametrize("config", [{}, TIED])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"modules_to_save": ["embed_tokens", "lm_head"]},
        {"target_modules": ["embed_tokens", "lm_head"]},
        {"trainable_token_indices": [140, 141]},
    ],
)
def test_added_tokens_come_with_their_tokenizer_and_template(untrained, merged, tmp_path, config, options):
    base = untrained(vocab_size=140, **config)
    words, network = with_new_end(base, tmp_path / "adapter")
    adapted = trained(network, **options)
    pack, tokens = merged(base, adapted), torch.tensor([words.encode("ask k1 <tool> it <end>")])
    assert torch.allclose(logits(pack, tokens), logits(adapted, tokens), atol=2e-4)
    own = AutoTokenizer.from_pretrained(tmp_path / "merged")
    assert (own.get_vocab(), own.chat_template) == (words.get_vocab(), words.chat_template)
    assert GenerationConfig.from_pretrained(tmp_path / "merged").eos_token_id == [2, words.eos_token_id]


def test_added_tokens_need_their_rows(untrained, merged, tmp_path):
    def saved_without_embeddings(config, **options):
        base = untrained(vocab_size=140, **config)
        adapted = trained(with_new_end(base, tmp_path / "adapter")[1], **options)
        return adapted, merged(base, adapted, save_embedding_layers=False)

    adapted, pack = saved_without_embeddings(TIED, trainable_token_indices=[140, 141])
    assert torch.allclose(logits(pack), logits(adapted), atol=2e-4)
    with pytest.raises(EngineError, match="lm_head without a value"):
        saved_without_embeddings({}, trainable_token_indices=[140, 141])
    with pytest.raises(EngineError, match="142 tokens, and its embeddings only 140"):
        saved_without_embeddings({})


def test_a_template_or_a_tokenizer_alone_replaces_only_its_like(untrained, merged, tmp_path):
    base, adapter = untrained(), tmp_path / "adapter"
    trained(load_network(base)).save_pretrained(adapter)
    (adapter / "tokenizer_config.json").write_text(json.dumps({"chat_template": "{{ 'older' }}"}))
    merged(base)
    words = AutoTokenizer.from_pretrained(tmp_path / "merged")
    assert (words.chat_template, words.eos_token) == ("{{ 'older' }}", "</s>")

    words.chat_template, words.pad_token = None, "<unk>"
    words.save_pretrained(adapter)
    merged(base)
    words = AutoTokenizer.from_pretrained(tmp_path / "merged")
    assert (words.chat_template, words.pad_token) == (tiny.TEMPLATE, "<unk>")


WRAPPED = r".*language_model.*\.(q|v)_proj"


def wrapped(tmp_path, model_type):
    source = architectures.build(model_type, tmp_path / "source")
    (source / "preprocessor_config.json").write_text('{"size": 8}')
    (source / "processor_config.json").write_text('{"image_seq_length": 4}')
    normalise(source, tmp_path / "base", Decoder())
    return tmp_path / "base"


@pytest.mark.parametrize("model_type", ["gemma3", "mistral3"])
def test_a_multimodal_wrapper_keeps_its_tower_and_its_processor_files(merged, tmp_path, model_type):
    base = wrapped(tmp_path, model_type)
    adapted = trained(load_network(base), target_modules=WRAPPED)
    pack = merged(base, adapted)
    assert torch.allclose(logits(pack), logits(adapted), atol=2e-4)
    assert pack.state_dict().keys() == load_network(tmp_path / "source").state_dict().keys()
    assert (tmp_path / "merged" / "processor_config.json").read_text() == '{"image_seq_length": 4}'

    tiny.tokenizer().save_pretrained(tmp_path / "adapter")
    (tmp_path / "adapter" / "processor_config.json").write_text('{"image_seq_length": 9}')
    merged(base)
    assert (tmp_path / "merged" / "processor_config.json").read_text() == '{"image_seq_length": 9}'
    assert (tmp_path / "merged" / "preprocessor_config.json").read_text() == '{"size": 8}'


def test_an_adapter_for_the_text_model_alone_is_merged_into_its_wrapper(merged, tmp_path):
    base = wrapped(tmp_path, "qwen3_5")
    adapted = trained(AutoModelForCausalLM.from_pretrained(base), target_modules=["up_proj", "lm_head"])
    pack = merged(base, adapted)
    assert type(pack) is not type(adapted.get_base_model())
    assert torch.allclose(logits(pack), logits(adapted), atol=2e-4)


SHARED = r".*shared_experts\.(gate|up|down)_proj"
LINES = {
    "transposed": (GPT2, [{"target_modules": ["c_attn"]}, {"target_modules": ["c_attn", "c_fc"]}]),
    "fused experts": (MOE, [{"target_parameters": EXPERTS[1:], "r": 2}, {"target_parameters": EXPERTS}]),
    "shared experts": (DEEPSEEK, [{"target_modules": SHARED}, {"target_modules": "all-linear"}]),
    "wrapper": (None, [{"target_modules": "all-linear"}, {"target_modules": WRAPPED}]),
}


@pytest.mark.parametrize("line", LINES)
def test_adapters_side_by_side_do_what_they_did_when_merged_in_turn(untrained, tmp_path, line):
    config, steps = LINES[line]
    pack = root = untrained(**config) if config else wrapped(tmp_path, "mistral3")
    saved = [tmp_path / f"adapter{number}" for number in range(len(steps))]
    for adapter, options in zip(saved, steps, strict=True):
        trained(load_network(pack), **options).save_pretrained(adapter)
        assert not cumulative.obstacle(adapter)
        merge(pack, adapter, pack := adapter.with_suffix(".merged"), Decoder())

    cumulative.concatenate(pack, saved, tmp_path / "sum")
    edit(tmp_path / "sum" / "adapter_config.json", base_model_name_or_path=str(root))
    loader = AutoPeftModelForCausalLM if config else AutoPeftModel
    whole = loader.from_pretrained(tmp_path / "sum")
    assert torch.allclose(logits(whole), logits(load_network(pack)), atol=2e-4)


def test_an_adapter_with_the_names_of_transformers_4_is_merged(merged, tmp_path):
    base, file = wrapped(tmp_path, "gemma3"), tmp_path / "adapter" / "adapter_model.safetensors"
    adapted = trained(load_network(base), target_modules=WRAPPED)
    adapted.save_pretrained(file.parent)
    weights = load_file(file).items()
    save_file(
        {name.replace("model.language_model", "language_model.model"): one for name, one in weights}, file
    )
    assert all(name.startswith("base_model.model.language_model.model.") for name in load_file(file))
    assert torch.allclose(logits(merged(base)), logits(adapted), atol=2e-4)


def test_an_adapter_from_when_each_expert_was_a_module_is_merged(untrained, merged, tmp_path):
    base, adapter = untrained(**MOE), tmp_path / "adapter"
    expected, weights = shards.read(base), {}
    for name in [name for name in expected if ".experts." in name]:
        up, down = torch.randn(len(expected[name]), 4) / 9, torch.randn(4, expected[name].shape[1]) / 9
        expected[name] = expected[name] + 2 * up @ down
        layer = f"base_model.model.{name.removesuffix('.weight')}"
        weights |= {f"{layer}.lora_A.weight": down, f"{layer}.lora_B.weight": up}
    targets = ["gate_proj", "up_proj", "down_proj"]
    LoraConfig(r=4, lora_alpha=8, lora_dropout=0.05, target_modules=targets).save_pretrained(adapter)
    save_file(weights, adapter / "adapter_model.safetensors")
    merged(base)
    torch.testing.assert_close(shards.read(tmp_path / "merged"), expected)
