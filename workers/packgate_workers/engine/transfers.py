"""Move small tensors between the host and a GPU, without making the host wait for the GPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor


def send(values: Any, device: str | torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """A list or an array, as a tensor on the device."""
    array = np.asarray(values)  # which reads a list several times as fast as torch does
    tensor = torch.as_tensor(array, dtype=dtype or (torch.float32 if array.dtype.kind == "f" else None))
    if torch.device(device).type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


class Fetched:
    """Tensors on their way to the host. Reading them waits only for the work that was queued before."""

    def __init__(self, *tensors: Tensor) -> None:
        on_gpu = tensors[0].is_cuda
        self._copies = [tensor.to("cpu", non_blocking=on_gpu, copy=True) for tensor in tensors]
        self._arrived = torch.cuda.current_stream().record_event() if on_gpu else None

    def read(self) -> list[Any]:
        if self._arrived:
            self._arrived.synchronize()
        return [copy.tolist() for copy in self._copies]
