from functools import partial

import psutil
import pytest
import torch
from safetensors.torch import load_file

from packgate_workers.engine import loop, orpo, parallel, placement
from packgate_workers.engine.generate import Decoder, Request, generate
from packgate_workers.engine.model import Model
from packgate_workers.engine.train import Example, Trainer

ADAPTER = {"rank": 4, "alpha": 8, "layers": "all", "seed": 0}
ROWS = [
    Example([1, 3, 7, 8], [9, 2]),
    Example([1, 3, 7, 20, 21], [22, 23, 24, 25, 26, 2], margin=3),
    Example([1, 30], [31], weight=0, kl=1),
    Example([1, 3, 40], [41, 42, 2], weight=2),
    Example([1, 50], [51, 2], weight=0),
]
GROUPS = [
    orpo.Group([1, 3, 7], [(8, 2)], [(9, 2), (10, 11, 2)]),
    orpo.Group([1, 3, 20], [(21, 2)], [(22, 2)]),
    orpo.Group([1, 3, 30], [(31, 2), (32, 2)], [(33, 2)]),
]
PAIRS = parallel.odds_ratio(0.1)


def trained(trainer, folder):
    """As a surgery does, and then by ORPO. One batch has fewer rows than there are ranks."""
    trainer.steer(ROWS, 2)
    trainer.prepare(ROWS[:2])
    *_, first = loop.run(trainer, [ROWS, ROWS[:1], ROWS[1:]], trainer.backward, loop.Schedule(1e-2))
    margins = trainer.margins(ROWS, Decoder())
    *_, second = loop.run(trainer, [GROUPS], partial(parallel.backward, trainer, PAIRS), loop.Schedule(1e-2))
    trainer.save(folder)
    return first.losses + second.losses + margins, load_file(folder / "adapter_model.safetensors")


@pytest.mark.parametrize("placed", ["whole", "sharded"])
def test_two_ranks_give_one_ranks_weights(untrained, tmp_path, placed):
    base = untrained()
    figures, weights = trained(Trainer(Model(base, probed=placed == "whole"), **ADAPTER), tmp_path / "one")
    with parallel.training(base, placed, 2, 1, **ADAPTER) as leader:
        shared_figures, shared_weights = trained(leader, tmp_path / "two")
        held = leader.model.network.model.layers[0].mlp.up_proj.base_layer.weight
        assert (held.to_local() if placed == "sharded" else held).shape[0] == (
            64 if placed == "sharded" else 128
        )

        for peer in psutil.Process().children():
            if "packgate_workers.engine.peers" in peer.cmdline():
                peer.kill()
        with pytest.raises((ChildProcessError, RuntimeError)):
            leader.backward(ROWS)
    assert shared_figures == pytest.approx(figures, abs=1e-3)
    torch.testing.assert_close(shared_weights, weights, atol=2e-4, rtol=0)


def test_requests_that_are_spread_over_ranks_get_their_own_answers(untrained, monkeypatch):
    monkeypatch.setattr(parallel, "FEWEST_REQUESTS", 2)
    model = Model(untrained())
    requests = [Request(model.tokenizer.plain(f"it k{n}"), stop_counts=bool) for n in range(5)]
    alone = {out.index: out.tokens for out in generate(model, requests, Decoder(5))}
    assert len(set(map(tuple, alone.values()))) > 2
    assert {
        out.index: out.tokens for out in parallel.spread_generation(model, requests, Decoder(5), None, 2)
    } == alone


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_an_adapter_that_learns_on_a_4_bit_base_helps_the_whole_one(untrained, dtype):
    base = untrained(dtype)
    small, whole = (Trainer(placement.load(base, placed, 1), **ADAPTER) for placed in ("4-bit", "whole"))
    blocks = [trainer.model.network.model.layers for trainer in (small, whole)]
    frozen = [
        sum(weight.numel() for weight in own.parameters() if not weight.requires_grad) for own in blocks
    ]
    assert frozen[0] < frozen[1] / 50

    rows = [ROWS[0], ROWS[3]]
    before = float(whole.backward(rows))
    *_, history = loop.run(small, [rows] * 20, small.backward, loop.Schedule(1e-2))
    assert 0 < abs(history.losses[0] - before) < 0.2 * before
    whole.restore(small.state())
    assert float(whole.backward(rows)) < before / 4


def test_weights_are_sharded_only_if_they_must_be_and_refused_with_their_size():
    assert placement.choose(16 * 10**9, 80 * 10**9, 2, None) == "whole"
    assert placement.choose(140 * 10**9, 80 * 10**9, 4, None) == "sharded"
    assert placement.choose(36 * 10**9, 80 * 10**9, 1, 4) == "4-bit"
    with pytest.raises(MemoryError, match=r"need 140.0 GB, and each of the 2 devices has room for 64.0 GB"):
        placement.choose(140 * 10**9, 80 * 10**9, 2, None)
