"""Running out of memory shrinks the batch and keeps the result."""

import pytest
import torch

from packgate_workers.engine import generate as generating
from packgate_workers.engine import loop, runtime
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Example, Trainer

ROWS = [[1, *range(5 + number, 20 + number)] for number in range(40)]


def short_of_memory(model, tokens, after=0):
    """From its `after`th pass on, one of more than `tokens` asks the allocator for more than there is."""
    passes = []

    def allocate(_, inputs):
        passes.append(inputs[0].shape[1])
        if passes[-1] > tokens and len(passes) > after:
            torch.empty(2**60, dtype=torch.uint8, device=model.runtime.device)

    model.network.model.layers[-1].mlp.register_forward_pre_hook(allocate)
    return passes


@pytest.mark.parametrize("temperature", [0, 1])
def test_generation_gives_each_answer_once_and_as_before(untrained, temperature):
    def answers(model):
        requests = [Request(Prompt("", row, False), seed=seed) for seed, row in enumerate(ROWS)]
        return sorted(
            (out.index, out.tokens) for out in generate(model, requests, Decoder(6, 1, temperature), 16)
        )

    expected = answers(model := Model(untrained()))
    short_of_memory(model, 40, after=8)
    assert (answers(model), model.memory_share < 1) == (expected, True)


def test_training_ends_with_the_same_weights_and_recomputes_only_when_it_must(untrained):
    def trained(tokens):
        trainer = Trainer(Model(untrained()), rank=4, alpha=8, layers="all", seed=0)
        passes = short_of_memory(trainer.model, tokens, after=1)
        batch = [Example(row[:8], row[8:]) for row in ROWS]
        *_, history = loop.run(trainer, [batch] * 3, trainer.backward, loop.Schedule(1e-3))
        return history.losses, torch.cat([one.flatten() for one in trainer.state().values()]), passes

    (losses, state, passes), (small_losses, small_state, small_passes) = trained(1000), trained(100)
    assert small_losses == pytest.approx(losses, rel=1e-4)
    assert torch.allclose(small_state, state, atol=1e-4)
    assert len(passes) == 3
    assert small_passes[-1] == small_passes[-2] != small_passes[-3]


def test_a_row_that_cannot_fit_is_an_error(untrained):
    short_of_memory(model := Model(untrained()), 1)
    with pytest.raises(MemoryError, match="even one row"):
        list(generate(model, [Request(Prompt("", ROWS[0], False))], Decoder(2)))


def test_rows_wait_for_room_in_a_small_cache_and_short_ones_take_less_of_it(untrained, monkeypatch):
    model = Model(untrained(max_position_embeddings=256))
    requests = [Request(Prompt("", row, False)) for row in [ROWS[0] * 10, *ROWS[:9]]]
    expected = {out.index: out.tokens for out in generate(model, requests, Decoder(3))}
    monkeypatch.setattr(generating, "_cached_tokens", lambda _: 5 * 64)  # not even two of the longest
    passes = short_of_memory(model, 1000)
    assert {out.index: out.tokens for out in generate(model, requests, Decoder(3))} == expected
    assert [rows for rows in passes if rows < 10] == [3, 3, 5, 5, 2, 2]


@pytest.mark.parametrize("controller", ["", "memory"], ids=["cgroup v2", "cgroup v1"])
def test_free_memory_is_what_the_containers_limit_leaves(tmp_path, monkeypatch, controller):
    limit, used, prefix = runtime._MEMORY_FILES[controller]
    (tmp_path / "own").write_text(f"0:{controller}:/pod/worker\n")
    for group, most in (("pod", "1000"), ("pod/worker", "max")):
        (folder := tmp_path / controller / group).mkdir(parents=True)
        (folder / limit).write_text(most)
        (folder / used).write_text("700")
        (folder / "memory.stat").write_text(f"anon 600\n{prefix}inactive_file 100\n")
    monkeypatch.setattr(runtime, "CGROUPS", tmp_path)
    monkeypatch.setattr(runtime, "OWN_CGROUPS", tmp_path / "own")
    assert runtime.Runtime("cpu", "float32").free_bytes() == 400
