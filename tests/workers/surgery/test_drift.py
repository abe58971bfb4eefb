import json
import shutil

import pytest
import torch
from transformers import AutoModelForCausalLM

import tiny
from packgate.data.tasks import Task
from packgate_workers.evaluation import answering, drift

pytestmark = pytest.mark.embedded


@pytest.fixture
def known_words(monkeypatch):
    """Prompts that a tiny model can read."""
    monkeypatch.setattr(drift, "prompts", lambda: tuple(Task(prompt=f"ask k{n}") for n in range(10, 20)))


def edited(folder, out, name, edit):
    shutil.copytree(folder, out)
    (out / name).write_text(json.dumps(edit(json.loads((out / name).read_text()))))
    return out


def test_there_are_200_distinct_prompts():
    assert len({task.fingerprint for task in drift.prompts()}) == 200


def test_drift_is_the_share_of_tokens_that_change(new_attempt, imported, knowing, known_words):
    reference, candidate = imported(knowing(range(19))), imported(knowing([*range(7), 20]))
    found = drift.measure(new_attempt(), candidate, reference)

    # Nine of the ten answers change, in one of their three tokens.
    assert (found.pack, found.prompts, found.tokens, found.share) == (reference.id, 10, 30, 9 / 30)
    assert [(one.prompt, one.before, one.after) for one in found.most_changed] == [
        (f"ask k{n}", f"it v{n}", "it dunno") for n in (10, 11, 12)
    ]


def test_the_references_answers_are_generated_once(new_attempt, imported, knowing, monkeypatch):
    pack, attempt = imported(knowing(range(19))), new_attempt()
    first = drift.measure(attempt, pack, pack)
    monkeypatch.delattr(answering, "spread_generation")
    assert drift.measure(attempt, pack, pack) == first
    assert (first.share, first.prompts, first.most_changed) == (0, drift.PROMPTS_ON_A_CPU, [])


def test_another_tokenizer_is_no_drift(new_attempt, imported, knowing, known_words, import_root):
    one, other = tiny.WORDS.index("it"), tiny.WORDS.index("v12")

    def swap(tokenizer):
        tokenizer["model"]["vocab"] |= {"it": other, "v12": one}
        return tokenizer

    folder = edited(knowing(range(19)), import_root / "swapped", "tokenizer.json", swap)
    network = AutoModelForCausalLM.from_pretrained(folder)
    with torch.no_grad():
        for layer in (network.get_input_embeddings(), network.get_output_embeddings()):
            layer.weight[[one, other]] = layer.weight[[other, one]]
    network.save_pretrained(folder)
    assert drift.measure(new_attempt(), imported(folder), imported(knowing(range(19)))).share == 0


def test_a_context_too_short_for_the_prompts_leaves_drift_unmeasured(
    new_attempt, imported, knowing, import_root
):
    def shorten(config):
        return config | {"max_position_embeddings": 10}

    short = imported(edited(knowing(range(19)), import_root / "short", "config.json", shorten))
    usual, attempt = imported(knowing(range(19))), new_attempt()
    assert drift.measure(attempt, short, usual) is None
    assert drift.measure(attempt, usual, short) is None
