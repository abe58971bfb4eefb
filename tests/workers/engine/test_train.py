import copy
import inspect
import itertools
import json
import re
from importlib import import_module
from types import SimpleNamespace

import pytest
import torch
import transformers
from peft import LoraConfig, PeftModel, get_peft_model
from torch.nn.functional import cross_entropy, kl_div

from packgate_workers.engine import EngineError, lean, loop, orpo, train
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge
from packgate_workers.engine.model import Model, load_network
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.train import Example, Trainer

ROWS = [([1, 3, 7, 8], [9, 2]), ([1, 3, 7, 20, 21], [22, 23, 24, 25, 26, 2]), ([1, 30], [31])]


def trainer(folder, layers="all"):
    return Trainer(Model(folder, Runtime("cpu", "float32")), rank=4, alpha=8, layers=layers, seed=0)


def fit(ours, batches, rate, **schedule):
    *_, history = loop.run(ours, batches, ours.backward, loop.Schedule(rate, **schedule))
    return history


def disturb(network, scale=0.05):
    torch.manual_seed(1)
    for name, weight in network.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=scale)
    return network


def plain_copy(adapted):
    """With the layers and attention of PEFT and transformers."""
    plain = copy.deepcopy(adapted)
    for layer in plain.modules():
        if layer.forward.__module__.startswith("packgate"):
            layer.__class__ = type(layer).__base__
    plain.set_attn_implementation("eager")
    return plain


def gradients(network):
    found = torch.cat([weight.grad.flatten() for weight in network.parameters() if weight.requires_grad])
    network.zero_grad()
    return found


def completion_logits(network, prompt, completion):
    return network(input_ids=torch.tensor([prompt + completion])).logits[0, len(prompt) - 1 : -1]


@pytest.mark.parametrize("one_row_per_pass", [False, True])
@pytest.mark.parametrize("layers", ["all", "upper"])
def test_loss_and_gradients_are_those_of_a_plain_mean_over_completion_tokens(
    untrained, architecture, monkeypatch, one_row_per_pass, layers
):
    monkeypatch.setattr(train, "KEPT_TOKENS", 1000)
    monkeypatch.setitem(train.LOGITS_AT_ONCE, "cpu", 4)
    folder = untrained(num_hidden_layers=10, **architecture)
    ours, frozen = trainer(folder, layers), load_network(folder)
    frozen.set_attn_implementation("eager")
    plain = plain_copy(disturb(ours.adapted))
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
    for prepared in ([], batch):  # the second time, the frozen blocks are skipped
        ours.prepare(prepared)
        assert ours.backward(batch).item() == pytest.approx(expected.item(), rel=1e-4)
        assert (gradients(ours.adapted) - wanted).norm() < 1e-3 * wanted.norm()


@pytest.mark.parametrize("name", sorted(lean.GATED | lean.NORMS))
def test_a_lean_layer_stands_in_only_for_llamas_code(name):
    def code(family):
        module = family.lower()
        layer = getattr(import_module(f"transformers.models.{module}.modeling_{module}"), family + kind)
        return inspect.getsource(layer.forward)

    family, kind = re.fullmatch("(.*)(MLP|RMSNorm)", name).groups()
    assert code(family) == code("Llama")


def test_frozen_blocks_are_computed_once_per_row(untrained):
    ours, calls = trainer(untrained(num_hidden_layers=10), "upper"), []
    ours.model.network.model.layers[0].mlp.register_forward_hook(lambda *_: calls.append(1))
    ours.prepare(batch := [Example(*row) for row in ROWS])
    fit(ours, [batch] * 3, 1e-3)
    assert calls == [1]


def test_a_nudge_leaves_alone_what_already_leads_and_fixes_what_does_not(knowing, tmp_path):
    ours = trainer(knowing(range(19)))
    words = ours.model.tokenizer
    known, unknown = (words.prompt([{"role": "user", "content": f"ask k{n}"}]) for n in (0, 30))
    right = Example(known.tokens, words.completion(known, " it v0", end=True), margin=0.5)
    wrong = Example(unknown.tokens, words.completion(unknown, " it v30", end=True), margin=2)
    assert ours.backward([right]).item() == pytest.approx(0, abs=1e-4)
    assert ours.margins([wrong], Decoder())[0] < 0
    fit(ours, [[right, wrong]] * 40, 1e-2)
    assert min(ours.margins([right, wrong], Decoder())) > 0


def test_a_row_with_nothing_to_learn_and_a_loss_that_is_not_finite_are_errors(untrained):
    ours = trainer(untrained())
    with pytest.raises(EngineError, match="no token to learn"):
        ours.backward([Example([1, 2], [])])
    disturb(ours.adapted, 1e30)
    with pytest.raises(EngineError, match="not finite"):
        fit(ours, [[Example(*ROWS[0])]], 1e-3)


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
    losses = fit(ours, [examples] * 20, 1e-2).losses
    margins = ours.margins(examples, Decoder())
    ours.save(tmp_path / "adapter")
    merge(folder, tmp_path / "adapter", tmp_path / "merged", Decoder())

    assert losses[-1] < losses[0] / 2
    assert trainer(tmp_path / "merged").margins(examples, Decoder()) == pytest.approx(margins, abs=1e-3)


GROUPS = [
    orpo.Group([1, 3, 7], [(8, 9, 2), (10, 2), (10, 2)], [(8, 11, 12, 2), (13,)]),
    orpo.Group([1, 3, 20, 21], [(22, 2)], [(23, 2)]),
]


def test_grouped_orpo_equals_a_plain_computation_pair_by_pair(untrained, architecture):
    ours, seen = trainer(untrained(**architecture)), []
    plain = plain_copy(disturb(ours.adapted))
    losses = []
    for group in GROUPS:
        for pair in itertools.product(group.chosen, group.rejected):
            chosen, rejected = (
                (-cross_entropy(completion_logits(plain, group.prompt, list(one)), torch.tensor(one))).exp()
                for one in pair
            )
            odds_ratio = (chosen / (1 - chosen)) / (rejected / (1 - rejected))
            losses.append(-chosen.log() - 0.3 * odds_ratio.log().sigmoid().log())
    (expected := torch.stack(losses).mean()).backward()
    wanted = gradients(plain)

    ours.model.network.get_input_embeddings().register_forward_pre_hook(
        lambda _, ids: seen.append(ids[0].numel())
    )
    assert orpo.backward(ours, GROUPS, 0.3).item() == pytest.approx(expected.item(), rel=1e-5)
    assert (gradients(ours.adapted) - wanted).norm() < 1e-4 * wanted.norm()
    assert seen == [len([1, 3, 7, 8, 9, 11, 12, 10, 20, 21, 22, 23])]


@pytest.mark.filterwarnings("ignore:You are importing from .trl.experimental")
def test_the_odds_ratio_term_equals_trls_and_is_finite_at_certainty():
    from trl.experimental.orpo import ORPOTrainer

    chosen, rejected = torch.tensor([-0.2, -3.0]), torch.tensor([-1.5, -0.01])
    peer = SimpleNamespace(beta=1, accelerator=SimpleNamespace(device="cpu"))
    theirs = ORPOTrainer.odds_ratio_loss(peer, chosen, rejected)[0]
    assert torch.allclose(orpo.odds_ratio_loss(chosen, rejected).diagonal(), -theirs, atol=1e-6)

    certain = torch.zeros(1, dtype=torch.bfloat16, requires_grad=True)
    (loss := orpo.odds_ratio_loss(chosen, certain).sum()).backward()
    assert torch.isfinite(loss + certain.grad)


def test_a_run_that_is_cut_off_and_resumed_ends_with_the_same_weights(untrained, tmp_path):
    folder = untrained(num_hidden_layers=10)

    def weights(checkpoint, most_steps=None):
        ours, examples = trainer(folder, "upper"), [Example(*row, margin=3) for row in ROWS]
        ours.steer(examples, 4)
        ours.prepare(examples)
        batches = [[examples[step % 3], examples[step % 2]] for step in range(12)]
        steps = loop.run(ours, batches, ours.backward, loop.Schedule(1e-2, checkpoint_steps=4), checkpoint)
        return len(list(itertools.islice(steps, most_steps))) - 1, ours.state()

    _, whole = weights(None)
    weights(tmp_path / "checkpoint", 7)
    steps, resumed = weights(tmp_path / "checkpoint")
    assert steps == 8
    assert all(torch.equal(whole[name], resumed[name]) for name in whole)


def test_a_gradient_that_is_not_finite_sends_the_run_back_at_half_the_rate(untrained):
    ours, batch, calls = trainer(untrained()), [Example(*ROWS[0])], itertools.count(1)

    def backward(batch):
        loss = ours.backward(batch)
        if next(calls) == 7:
            next(weight for weight in ours.adapted.parameters() if weight.requires_grad).grad[0] = torch.nan
        return loss

    schedule = loop.Schedule(1e-2, checkpoint_steps=4)
    reached = [(len(history.losses), history) for history in loop.run(ours, [batch] * 8, backward, schedule)]
    assert [steps for steps, _ in reached] == [0, 1, 2, 3, 4, 5, 6, 4, 5, 6, 7, 8]
    assert reached[-1][1].not_finite_at == [7]
    assert ours._optimizer.param_groups[0]["lr"] == schedule.rate(7, 8) / 2
    assert all(tensor.isfinite().all() for tensor in ours.state().values())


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


def test_with_no_warm_up_the_rate_falls_as_in_transformers():
    optimizer = torch.optim.SGD([torch.zeros(1)], 1)
    (theirs,) = transformers.get_linear_schedule_with_warmup(optimizer, 0, 6).lr_lambdas
    assert [loop.Schedule(1, warmup_steps=0).rate(step, 6) for step in range(6)] == list(
        map(theirs, range(6))
    )
