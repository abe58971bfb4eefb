import pytest
import torch

from packgate_workers.engine import few_rows
from packgate_workers.engine.runtime import Runtime

FP32, BF16 = Runtime("cpu", "float32"), Runtime("cpu", "bfloat16")
NO_AVX2 = pytest.mark.skipif(not torch.cpu._is_avx2_supported(), reason="No AVX2.")
NO_BF16 = pytest.mark.skipif(Runtime.for_weights("bfloat16") != BF16, reason="No native bf16.")


@pytest.mark.parametrize(
    ("runtime", "tolerance"),
    [pytest.param(FP32, 1e-5, marks=NO_AVX2), pytest.param(BF16, 0.02, marks=NO_BF16)],
)
def test_reordered_weights_give_the_same_product_and_are_let_go(runtime, tolerance):
    torch.manual_seed(0)
    layer = torch.nn.Linear(48, 80, dtype=runtime.torch_dtype)
    x = torch.randn(1, 5, 48, dtype=runtime.torch_dtype)
    expected = layer(x)
    if runtime == FP32:
        few_rows.transpose(layer)
    with torch.inference_mode(), few_rows.reordered(layer, runtime):
        assert "forward" in vars(layer)
        assert torch.allclose(layer(x), expected, atol=tolerance)
    assert "forward" not in vars(layer)
    assert torch.allclose(layer(x), expected, atol=tolerance)


@NO_AVX2
def test_no_copy_is_made_where_memory_is_short(monkeypatch):
    layer = torch.nn.Linear(48, 80)
    monkeypatch.setattr(Runtime, "free_bytes", lambda _: 3 * layer.weight.nbytes)
    with few_rows.reordered(layer, FP32):
        assert "forward" not in vars(layer)
