"""The Triton kernels against their plain functions in fp32, and the check that they make as they start.

With Triton installed and TRITON_INTERPRET=1, the kernels run on the CPU too, in fp16.
"""

import os

import pytest
import torch

from packgate_workers.engine import cache, kernels, lean

INTERPRETED = os.environ.get("TRITON_INTERPRET") == "1"
DEVICE = "cpu" if INTERPRETED else "cuda"
DTYPES = [torch.float16] if INTERPRETED else [torch.bfloat16, torch.float16]
NO_GPU = pytest.mark.skipif(not (INTERPRETED or torch.cuda.is_available()), reason="There is no GPU.")


def gate(random):
    return lean.silu_gate, random(1, 37, 100, gradient=True), random(1, 37, 100, gradient=True)


def rope(random):
    angles = random(9, 40).repeat(1, 2)
    return lean.rope, random(9, 14, 80, gradient=True), angles.cos(), angles.sin()


def log_probabilities(random):
    logits = random(3, 9001) * 3
    logits[0, 7], logits[1, :5000] = 20, -torch.inf
    tokens = torch.tensor([[7, 7, 8], [9000, 5000, 6000], [0, 1, 0]], device=logits.device)
    return lean.log_probabilities, logits.requires_grad_(), tokens


def paged(heads, key_heads, width, window):
    def arguments(random):
        q, (k, v) = random(4, heads, width), random(2, 9, key_heads, cache.PAGE, width)
        table = torch.tensor([[3, 8, 1], [2, 0, 0], [0, 0, 0], [7, 4, 0]], device=q.device)
        positions = torch.tensor([150, 63, 0, 64], device=q.device)
        return cache.through_table, q, k, v, table, positions, 2 * width**-0.5, window

    return arguments


CASES = {
    "gate": gate,
    "rope": rope,
    "log-probabilities": log_probabilities,
    "pages": paged(14, 2, 64, 192),
    "pages in a window": paged(8, 8, 80, 70),
    "pages of wide heads": paged(4, 1, 256, 1),
}


@NO_GPU
@pytest.mark.cuda
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
@pytest.mark.parametrize("case", CASES)
def test_a_kernel_gives_the_result_and_gradient_of_its_plain_function(case, dtype):
    def random(*shape, gradient=False):
        return torch.randn(shape, dtype=dtype, device=DEVICE, requires_grad=gradient)

    torch.manual_seed(0)
    kernel, *arguments = CASES[case](random)
    wide = [own.float() if getattr(own, "dtype", None) == dtype else own for own in arguments]
    found, expected = (
        kernels.with_gradients(kernel.run, arguments),
        kernels.with_gradients(kernel.plain, wide),
    )
    for own, exact in zip(found, expected, strict=True):
        assert (own - exact).norm() < torch.finfo(dtype).eps * exact.norm()


def unbuilt(x):
    raise RuntimeError("Failed to find C compiler.")


@pytest.mark.parametrize(
    ("run", "reason"),
    [(lambda x: x * 3, "differs"), (lambda x: x + x.detach(), "differs"), (unbuilt, "C compiler")],
    ids=["result", "gradient", "not compiled"],
)
def test_a_bad_kernel_steps_aside_and_says_why(monkeypatch, run, reason):
    monkeypatch.setattr(kernels, "DEVICE", "cpu")
    monkeypatch.setattr(kernels, "_faults", [])
    double, x = kernels.Kernel("double", lambda x: x * 2), torch.ones(4).half().requires_grad_()
    double.run = run
    assert double(x).tolist() == torch.autograd.grad(double(x).sum(), x)[0].tolist() == [2] * 4
    assert reason in kernels.describe()["kernels_reason"]
    assert not cache.Cache(1, 8, 1, "cpu", fused=True).fused


def test_a_good_kernel_is_checked_once_and_then_runs_alone(monkeypatch):
    monkeypatch.setattr(kernels, "DEVICE", "cpu")
    calls = []
    double = kernels.Kernel("double", lambda x: calls.append("plain") or x * 2)
    double.run = lambda x: calls.append("kernel") or x + x
    double(torch.full((3, 4), torch.inf).half())
    assert "kernel" not in calls
    calls.clear()
    for rows in (3, 5):
        double(torch.ones(rows, 4).half())
    assert (calls, kernels.describe()) == (["plain", "kernel", "kernel", "kernel"], {})
