import random

import pytest
import torch
import transformers
from tokenizers import Tokenizer as RawTokenizer
from tokenizers import decoders, models, pre_tokenizers, processors

from packgate_workers.engine import EngineError
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model, load_network
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.tokens import Prompt, Tokenizer

rng = random.Random(0)
PROMPTS = [Prompt("", [1, 3, *rng.choices(range(5, 130), k=rng.randint(1, 20))], False) for _ in range(12)]


def run(model, requests, decoder, batch_size=None):
    return sorted(generate(model, requests, decoder, batch_size), key=lambda out: out.index)


@pytest.mark.parametrize("penalty", [1.0, 1.3])
def test_any_batch_size_or_draft_gives_the_tokens_of_plain_transformers(untrained, architecture, penalty):
    folder = untrained(**architecture)
    plain, model, decoder = (
        load_network(folder),
        Model(folder, Runtime("cpu", "float32")),
        Decoder(12, penalty),
    )
    expected = [
        plain.generate(torch.tensor([prompt.tokens]), max_new_tokens=12, repetition_penalty=penalty)[
            0, len(prompt.tokens) :
        ].tolist()
        for prompt in PROMPTS
    ]
    for batch_size in (1, 7, 32):
        assert [
            out.tokens for out in run(model, [Request(prompt) for prompt in PROMPTS], decoder, batch_size)
        ] == expected
    drafts = [[*tokens[:cut], 9, 9] for cut, tokens in enumerate(expected)]
    requests = [Request(prompt, draft=draft) for prompt, draft in zip(PROMPTS, drafts, strict=True)]
    assert [out.tokens for out in run(model, requests, decoder, 5)] == expected


def test_samples_depend_on_their_seed_and_not_on_their_batch(untrained):
    model, requests = Model(untrained()), [Request(PROMPTS[0], seed=seed) for seed in range(6)]
    alone, together = (
        [out.text for out in run(model, requests, Decoder(6, temperature=1), size)] for size in (1, 6)
    )
    assert alone == together
    assert len(set(alone)) > 3


def test_a_long_prompt_is_computed_once_for_all_its_samples(untrained):
    model, passes = Model(untrained(max_position_embeddings=1024)), []
    model.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: passes.append(ids[0].numel())
    )
    prompt = Prompt("", [1, *range(5, 104)] * 9, False)
    run(model, [Request(prompt, seed=seed) for seed in range(8)], Decoder(1, temperature=1))
    assert passes == [900]


def test_a_stop_string_ends_the_output_before_it(untrained):
    model = Model(untrained())
    (whole,) = run(model, [Request(PROMPTS[0])], Decoder(8))
    stop = " ".join(whole.text.split()[3:5])
    (cut,) = run(model, [Request(PROMPTS[0], stop=[stop])], Decoder(8))
    assert (whole.finish, cut.finish, cut.text) == ("length", "stop", whole.text.partition(stop)[0])


def test_a_prompt_beyond_the_context_is_an_error_and_is_not_truncated(untrained):
    with pytest.raises(EngineError, match="context is 128"):
        run(Model(untrained()), [Request(Prompt("long", [5] * 128, False))], Decoder())


def test_a_cpu_without_native_bf16_computes_in_fp32(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)
    for native, dtype in ((False, "float32"), (True, "bfloat16")):
        monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda native=native: native)
        assert Runtime.for_weights("bfloat16") == Runtime("cpu", dtype)


def test_tools_reach_the_chat_template(untrained):
    tools = [{"type": "function", "function": {"name": "k7"}}]
    prompt = Tokenizer(untrained()).prompt([{"role": "user", "content": "ask"}], tools)
    assert prompt.text == "<s> k7<user> ask </s><assistant>"


@pytest.fixture
def merging(tmp_path):
    """A tokenizer that adds a start token, and in which "a" followed by "b" becomes one token."""
    raw = RawTokenizer(models.BPE({"<s>": 0, "</s>": 1, "a": 2, "b": 3, "ab": 4}, [("a", "b")]))
    raw.pre_tokenizer, raw.decoder = pre_tokenizers.WhitespaceSplit(), decoders.Fuse()
    raw.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])

    def merging(template):
        special = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "</s>"}
        transformers.PreTrainedTokenizerFast(
            tokenizer_object=raw, chat_template=template, **special
        ).save_pretrained(tmp_path)
        transformers.GenerationConfig(eos_token_id=1).save_pretrained(tmp_path)
        return Tokenizer(tmp_path)

    return merging


@pytest.mark.parametrize("template", [None, "<s>{{ messages[0].content }}"])
def test_one_start_token_no_merge_across_the_prompts_end_and_an_end_token_to_learn(merging, template):
    tokenizer = merging(template)
    prompt = tokenizer.prompt([{"role": "user", "content": "a"}])
    assert (prompt.tokens, tokenizer.completion(prompt, "b", end=True)) == ([0, 2], [3, 1])
