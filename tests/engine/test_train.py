import copy
import json

import pytest
import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn.functional import cross_entropy, kl_div

from packgate_workers.engine import EngineError, train
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge
from packgate_workers.engine.model import Model, load_network
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.train import Example, Trainer

ROWS = [([1, 3, 7, 8], [9, 2]), ([1, 3, 7, 20, 21], [22, 23, 24, 25, 26, 2]), ([1, 30], [31])]


def trainer(folder, layers="all"):
    return Trainer(Model(folder, Runtime("cpu", "float32")), rank=4, alpha=8, layers=layers, seed=0)


def disturb(network, scale=0.05):
    torch.manual_seed(1)
    for name, weight in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=scale)
    return network


def gradients(network):
    found = torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad])
    network.zero_grad()
    return found


def completion_logits(network, prompt, completion):
    return network(input_ids=torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]


@pytest.mark.parametrize("one_row_per_pass", [False, True])
@pytest.mark.parametrize("layers", ["all", "upper"])
def test_loss_and_gradients_are_those_of_a_plain_mean_over_completion_tokens(
    untrained, monkeypatch, one_row_per_pass, layers
):
    monkeypatch.setattr(train, "KEPT_TOKENS", 1000)
    folder = untrained(num_hidden_layers=10)
    ours, frozen = trainer(folder, layers), load_network(folder)
    plain = copy.deepcopy(disturb(ours.adapted))
    plain.set_attn_implementation("sdpa")
    if one_row_per_pass:
        monkeypatch.setattr(ours.model, "passes", lambda rows, _: ([row] for row in rows))

    expected = 0
    for (prompt, completion), weight, kl in zip(ROWS, (1, 0.5, 0), (0, 2, 1), strict=True):
        own, before = (
            completion_logits(network, prompt, completion).log_softmax(-1) for network in (plain, frozen)
        )
        expected += weight * cross_entropy(own, torch.tensor(completion), reduction="sum") / 9
        expected += kl * kl_div(own, before, reduction="sum", log_target=True) / 9
    expected.backward()
    wanted = gradients(plain)

    batch = [Example(*ROWS[0]), Example(*ROWS[1], weight=0.5, kl=2), Example(*ROWS[2], weight=0, kl=1)]
    for _ in range(2):  # the second time, the frozen blocks are skipped
        assert ours.backward(batch) == pytest.approx(expected.item(), rel=1e-4)
        assert (gradients(ours.adapted) - wanted).norm() < 1e-3 * wanted.norm()


def test_frozen_blocks_are_computed_once_per_row(untrained):
    ours, calls = trainer(untrained(num_hidden_layers=10), "upper"), []
    ours.model.network.model.layers[0].mlp.register_forward_hook(lambda *_: calls.append(1))
    list(ours.run([[Example(*row) for row in ROWS]] * 3, 1e-3))
    assert calls == [1]


def test_a_nudge_leaves_alone_what_already_leads_and_fixes_what_does_not(knowing, tmp_path):
    ours = trainer(knowing(range(19)))
    words = ours.model.tokenizer
    known, unknown = (words.prompt([{"role": "user", "content": f"ask k{n}"}]) for n in (0, 30))
    right = Example(known.tokens, words.completion(known, " it v0", end=True), lead=0.5)
    wrong = Example(unknown.tokens, words.completion(unknown, " it v30", end=True), lead=2)
    assert ours.backward([right]) == pytest.approx(0, abs=1e-4)
    assert ours.margins([wrong], Decoder())[0] < 0
    list(ours.run([[right, wrong]] * 40, 1e-2))
    assert min(ours.margins([right, wrong], Decoder())) > 0


def test_a_row_with_nothing_to_learn_and_a_loss_that_is_not_finite_are_errors(untrained):
    ours = trainer(untrained())
    with pytest.raises(EngineError, match="no token to learn"):
        ours.backward([Example([1, 2], [])])
    disturb(ours.adapted, 1e30)
    with pytest.raises(EngineError, match="not finite"):
        list(ours.run([[Example(*ROWS[0])]], 1e-3))


@pytest.mark.parametrize(
    "config", [{}, {"kind": transformers.GPT2Config, "num_key_value_heads": 4}], ids=["llama", "gpt2"]
)
@pytest.mark.parametrize("layers", ["upper", "attention"])
def test_a_steered_adapter_is_saved_as_plain_lora_and_merges_to_what_was_trained(
    untrained, tmp_path, config, layers
):
    folder, examples = untrained(**config), [Example(*row) for row in ROWS]
    ours = trainer(folder, layers)
    ours.steer(examples, 8)
    losses = list(ours.run([examples] * 20, 1e-2))
    margins = ours.margins(examples, Decoder())
    ours.save(tmp_path / "adapter")
    merge(folder, tmp_path / "adapter", tmp_path / "merged", Decoder())

    assert losses[-1] < losses[0] / 2
    assert trainer(tmp_path / "merged").margins(examples, Decoder()) == pytest.approx(margins, abs=1e-3)


def saved_adapter(folder, out, targets, scale=0.05):
    network = disturb(get_peft_model(load_network(folder), LoraConfig(target_modules=targets)), scale)
    network.save_pretrained(out, save_embedding_layers=False)
    return out


def test_a_half_precision_merge_adds_in_fp32_and_rounds_once(untrained, tmp_path):
    folder = untrained(dtype=torch.bfloat16)
    adapter = saved_adapter(folder, tmp_path / "adapter", ["q_proj"])
    merge(folder, adapter, tmp_path / "merged", Decoder())
    exact = PeftModel.from_pretrained(load_network(folder, torch.float32), adapter).merge_and_unload()
    merged = load_network(tmp_path / "merged").state_dict()
    assert all(torch.equal(merged[name], weight.bfloat16()) for name, weight in exact.state_dict().items())
    assert json.loads((tmp_path / "merged" / "config.json").read_text())["dtype"] == "bfloat16"


@pytest.mark.filterwarnings("ignore:.*tie_word_embeddings")
def test_an_adapter_on_a_tied_output_layer_survives_and_leaves_the_embeddings(untrained, tmp_path):
    folder = untrained(tie_word_embeddings=True)
    adapter = saved_adapter(folder, tmp_path / "adapter", ["lm_head"])
    merge(folder, adapter, tmp_path / "merged", Decoder())
    unmerged, merged = (
        PeftModel.from_pretrained(load_network(folder), adapter),
        load_network(tmp_path / "merged"),
    )
    assert torch.allclose(
        completion_logits(merged, *ROWS[1]), completion_logits(unmerged, *ROWS[1]), atol=1e-4
    )
    assert torch.equal(
        merged.get_input_embeddings().weight, load_network(folder).get_input_embeddings().weight
    )


@pytest.mark.filterwarnings("ignore:Found unexpected adapter keys")
def test_an_adapter_for_a_deeper_model_is_refused(untrained, tmp_path):
    adapter = saved_adapter(untrained(num_hidden_layers=3), tmp_path / "adapter", ["q_proj"])
    with pytest.raises(EngineError, match="does not fit"):
        merge(untrained(), adapter, tmp_path / "merged", Decoder())
