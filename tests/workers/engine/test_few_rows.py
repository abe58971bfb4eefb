import pytest
import torch

from packgate_workers.engine import few_rows
from packgate_workers.engine.runtime import Runtime

FP32, BF16 = Runtime("cpu", "float32"), Runtime("cpu", "bfloat16")


@pytest.mark.parametrize(("runtime", "tolerance"), [(FP32, 1e-5), (BF16, 0.02)])
def test_reordered_weights_give_the_same_product_and_are_let_go(runtime, tolerance):
    if not few_rows._has_kernels(runtime):
        pytest.skip("This CPU has no kernels for the dtype.")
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


def test_no_copy_is_made_where_memory_is_short(monkeypatch):
    layer = torch.nn.Linear(48, 80)
    monkeypatch.setattr(Runtime, "free_bytes", lambda _: 3 * layer.weight.nbytes)
    with few_rows.reordered(layer, FP32):
        assert "forward" not in vars(layer)
