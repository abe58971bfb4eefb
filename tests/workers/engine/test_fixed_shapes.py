"""What a GPU runs, on the CPU: a plain statement stands in for the fused kernel, and a tape for graphs."""

import itertools
import random
from dataclasses import replace

import pytest
import torch
import transformers

import sweep
from packgate_workers.engine import EngineError, cache, graphs, loop, orpo, varlen
from packgate_workers.engine.generate import Decoder, Request, _choose, generate, token_margins
from packgate_workers.engine.model import Model
from packgate_workers.engine.runtime import Runtime
from packgate_workers.engine.stepper import Stepper
from packgate_workers.engine.tokens import Prompt
from packgate_workers.engine.train import Example, Trainer
from tape import HostWork, TapeRecorder

rng = random.Random(0)
PROMPTS = [[1, 3, *rng.choices(range(5, 130), k=rng.randint(1, 20))] for _ in range(12)]
# They differ, but fall into one bucket.
BATCHES = [[Example(row[:6], rng.choices(range(5, 130), k=6)) for row in PROMPTS[:3]] for _ in range(6)]
WINDOW = {"kind": transformers.MistralConfig, "sliding_window": 5}
SOFTCAP = {"kind": transformers.Gemma2Config, "sliding_window": 5, "query_pre_attn_scalar": 16}
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="There is no GPU.")


@pytest.fixture(autouse=True)
def replays(monkeypatch):
    """Each graph's replays, the one of its own check among them."""
    counts = []

    class Counting(TapeRecorder):
        def capture(self, work):
            replay, outputs = super().capture(work)
            counts.append(own := [])
            return lambda: own.append(replay()), outputs

    monkeypatch.setitem(graphs.RECORDERS, "cpu", Counting)
    return counts


def load(folder, fixed_shapes=True, dtype="float32"):
    return Model(folder, Runtime("cpu", dtype), fixed_shapes=fixed_shapes)


def tokens(model, decoder, batch_size):
    requests = [Request(Prompt("", row, False), ["k1", "v2"], seed) for seed, row in enumerate(PROMPTS)]
    return {out.index: out.tokens for out in generate(model, requests, decoder, batch_size)}


def trainer_of(model, layers="all"):
    return Trainer(model, rank=4, alpha=8, layers=layers, seed=0)


def weights(trainer):
    return torch.cat([one.flatten() for name, one in trainer.state().items() if name.endswith("weight")])


@pytest.mark.parametrize(
    ("config", "decoder", "attention"),
    [({}, Decoder(14, 1.3), "fused"), (WINDOW, Decoder(14, 1, 1), "fused"), (SOFTCAP, Decoder(14), None)],
    ids=["penalty", "window and samples", "softcap"],
)
def test_replayed_steps_give_the_tokens_of_plain_transformers(
    untrained, monkeypatch, replays, config, decoder, attention
):
    model = load(untrained(**config))
    monkeypatch.setattr(cache, "PAGE", 8)
    assert tokens(model, decoder, 7) == tokens(model, decoder, 1)
    assert (model.path.get("attention"), model.path["graphs"]) == (attention, "on")
    assert max(map(len, replays)) > 2


@pytest.mark.parametrize("layers", ["all", "upper"])
def test_replayed_passes_train_to_the_same_weights(untrained, replays, layers):
    folder = untrained(num_hidden_layers=9 if layers == "upper" else 2, **WINDOW)

    def trained(fixed_shapes):
        trainer = trainer_of(load(folder, fixed_shapes), layers)
        trainer.steer(BATCHES[0], 2)
        trainer.prepare([row for batch in BATCHES for row in batch])
        *_, history = loop.run(trainer, BATCHES, trainer.backward, loop.Schedule(1e-3, checkpoint_steps=4))
        return history.losses, weights(trainer), trainer.path

    (losses, expected, _), (found_losses, found, path) = trained(False), trained(True)
    assert found_losses == pytest.approx(losses, rel=1e-4)
    assert (found - expected).norm() < 1e-4 * expected.norm()
    assert (path["attention"], path["graphs"]) == ("fused", "on")
    assert list(map(len, replays)) == [len(BATCHES)] * 2


def test_replayed_passes_add_up_to_orpos_gradient(untrained, monkeypatch, replays):
    groups = [
        orpo.Group(row[:3], [(8, 9, 2)], [(8, 11, last), (13,)]) for last, row in enumerate(PROMPTS[:4])
    ]

    def gradient(fixed_shapes):
        trainer = trainer_of(load(untrained(), fixed_shapes))
        monkeypatch.setattr(trainer.model, "passes", lambda rows, _: ([row] for row in rows))
        orpo.backward(trainer, groups, 0.3)
        return sweep.gradient(trainer.adapted)

    assert sweep.close(gradient(True), gradient(False))
    assert replays


@pytest.mark.parametrize("fault", ["differs", "cannot be captured"])
def test_a_bad_graph_steps_aside_and_the_report_says_so(untrained, monkeypatch, fault):
    class Faulty(TapeRecorder):
        def capture(self, work):
            if fault != "differs":
                raise RuntimeError("It cannot be captured.")
            outputs = work()
            return outputs[0].zero_, outputs

    monkeypatch.setitem(graphs.RECORDERS, "cpu", Faulty)
    model = load(untrained())
    assert tokens(model, Decoder(5), 4) == tokens(model, Decoder(5), 1)
    assert (model.path["graphs"], fault in model.path["graphs_reason"]) == ("off", True)


def test_a_kernel_that_ignores_the_window_fails_its_check(monkeypatch):
    check, shape = varlen.check_kernel.__wrapped__, (4, 2, 8, torch.float32, torch.device("cpu"))
    monkeypatch.setattr(varlen, "_flash", varlen._plain)
    with torch.inference_mode():
        check(*shape)
    monkeypatch.setattr(varlen, "_flash", lambda *args: varlen._plain(*args[:-1], None))
    with pytest.raises(EngineError, match="differs"):
        check(*shape)


def test_torch_takes_the_fused_kernels_arguments_and_has_its_gradient():
    q, k = (torch.empty(*size, 16, device="meta").half().requires_grad_() for size in ((9, 4), (12, 2)))
    starts = torch.empty(3, dtype=torch.int32, device="meta")
    out = varlen._flash(q, k, k, starts, starts, 512, 0.25, 5)
    assert [own.shape for own in (out, *torch.autograd.grad(out.sum(), (q, k)))] == [
        q.shape,
        q.shape,
        k.shape,
    ]


def test_the_host_never_waits_in_a_step_and_its_work_does_not_grow_with_the_model(untrained):
    def host_work(layers):
        trainer = trainer_of(model := load(untrained(num_hidden_layers=layers)))
        steps = loop.run(trainer, BATCHES, trainer.backward, loop.Schedule(1e-3))
        for _ in range(3):
            next(steps)
        with HostWork() as work:
            next(steps)
        training = dict(work.counts)
        found = []
        for limit in (6, 7):
            with HostWork() as work:
                list(generate(model, [Request(Prompt("", PROMPTS[0], False))], Decoder(limit)))
            found.append(work.counts.copy())
        return training, dict(found[1] - found[0])

    (training, decoding), (_, deeper_decoding) = host_work(1), host_work(3)
    assert (training["waits"], decoding.get("waits", 0)) == (0, 0)
    assert decoding == deeper_decoding


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torch_compile_traces_a_decode_step_and_a_training_pass_with_no_break(untrained):
    model = load(untrained(num_hidden_layers=1))
    with torch.no_grad():
        pages = cache.Cache(3, 8, 3, "cpu", fused=True)
        stepper = Stepper(model, pages, 8, lambda *args: _choose(Decoder(8, 1.3, 0.7), *args))
        inputs = stepper.inputs([0, 1, 2], [0, 0, 0], [0.1, 0.5, 0.9])
        expected = stepper.compute(*inputs)
        found = torch.compile(stepper.compute, backend="eager", fullgraph=True)(*inputs)
    assert all(map(torch.allclose, found, expected))

    trainer = trainer_of(model)
    layout = model.runner.pack(PROMPTS[:3]).inner

    def gradient(forward):
        trainer.adapted.zero_grad()
        forward(layout).sin().sum().backward()
        return sweep.gradient(trainer.adapted)

    expected = gradient(model.runner.forward)
    assert sweep.close(
        gradient(torch.compile(model.runner.forward, backend="eager", fullgraph=True)), expected
    )


def test_a_run_that_reads_its_losses_late_stops_resumes_and_recovers_at_the_right_step(untrained, tmp_path):
    folder, schedule = untrained(), loop.Schedule(1e-2, checkpoint_steps=4)
    whole = trainer_of(load(folder))
    *_, expected = loop.run(whole, BATCHES, whole.backward, schedule)

    cut = trainer_of(load(folder))
    steps = loop.run(cut, BATCHES, cut.backward, schedule, tmp_path / "checkpoint")
    *_, history = itertools.islice(steps, 6)
    steps.close()
    assert len(history.losses) == cut.state()["0.step"]

    resumed, calls = trainer_of(load(folder)), itertools.count(1)
    *_, history = loop.run(resumed, BATCHES, resumed.backward, schedule, tmp_path / "checkpoint")
    assert (history.losses, weights(resumed).tolist()) == (expected.losses, weights(whole).tolist())

    def spoilt(batch):
        return whole.backward(batch) * (torch.nan if next(calls) == 5 else 1)

    *_, history = loop.run(whole, BATCHES, spoilt, schedule)
    assert (len(history.losses), history.not_finite_at) == (6, [5])


def test_fp16_keeps_small_gradients_and_an_overflow_only_halves_the_scale(untrained):
    folder = untrained(dtype=torch.float16)
    faint = [Example(row.prompt, row.completion, weight=1e-6) for row in BATCHES[0]]
    exact, half = (trainer_of(load(folder, False, dtype)) for dtype in ("float32", "float16"))
    for trainer in (exact, half):
        trainer.backward(faint)
    scale, expected = half.state()["scaler.scale"], sweep.gradient(exact.adapted)
    assert (sweep.gradient(half.adapted) / scale - expected).norm() < 0.05 * expected.norm()

    before = weights(half)
    half.restore(half.state() | {"scaler.scale": torch.tensor(2.0**30)})
    *_, history = loop.run(half, BATCHES[:1], half.backward, loop.Schedule(1e-3))
    assert (history.not_finite_at, half.state()["scaler.scale"]) == ([], 2**29)
    assert torch.equal(weights(half), before)


@NO_GPU
@pytest.mark.cuda
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
@pytest.mark.parametrize("config", [WINDOW, {"kind": transformers.Qwen3Config}], ids=["mistral", "qwen3"])
def test_on_a_gpu_the_kernels_and_the_graphs_pass_their_own_checks(untrained, config, dtype):
    model = Model(untrained(dtype=dtype, **config))
    tokens(model, Decoder(14, 1.3, 0.7), 7)
    trainer = trainer_of(model)
    *_, history = loop.run(trainer, BATCHES[:1] * 6, trainer.backward, loop.Schedule(1e-2))
    assert model.path == {"path": "packed", "attention": "fused", "graphs": "on"}
    assert (model.runner.lean_layers, trainer.path["lean_layers"]) == (True, "on")
    assert history.losses[-1] < history.losses[0]


@NO_GPU
@pytest.mark.cuda
@pytest.mark.parametrize("layers", ["all", "upper"])
def test_on_a_gpu_replayed_passes_with_replay_rows_learn_as_the_cpu_does(untrained, layers):
    folder = untrained(dtype=torch.bfloat16, num_hidden_layers=9)
    batches = [[*batch[:2], replace(batch[2], margin=2, kl=1)] for batch in BATCHES] * 2

    def losses(model):
        trainer = trainer_of(model, layers)
        trainer.prepare([row for batch in batches for row in batch])
        *_, history = loop.run(trainer, batches, trainer.backward, loop.Schedule(1e-3))
        return history.losses

    assert losses(model := Model(folder)) == pytest.approx(losses(load(folder, False)), rel=0.05)
    assert model.path["graphs"] == "on"


@NO_GPU
@pytest.mark.cuda
def test_on_a_gpu_each_token_is_the_best_of_plain_transformers_within_noise(untrained, architecture):
    model = Model(untrained(dtype=torch.bfloat16, **architecture))
    found = tokens(model, Decoder(14), 7)
    plain = Model(model.folder, Runtime("cpu", "float32"), probed=False)
    rows = [Example(PROMPTS[index], answer) for index, answer in found.items()]
    for row, logits in zip(rows, plain.teacher_forced(rows), strict=True):
        assert token_margins(logits, torch.tensor(row.completion)).min() > -model.runtime.noise / 2
    assert model.path["graphs"] == "on"
