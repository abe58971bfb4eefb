"""Which device computes, in which dtype, and how much fits on it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import psutil
import torch

CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# By the controller that a line of OWN_CGROUPS names, which is none in cgroup v2:
# the files with the limit and the use, and how the lines of memory.stat start.
_MEMORY_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


@dataclass(frozen=True)
class Runtime:
    device: str
    dtype: str

    @classmethod
    def for_weights(cls, stored_dtype: str) -> "Runtime":
        """Compute in the stored dtype where the device has it in hardware, else in fp32."""
        device = "cuda" if torch.cuda.is_available() else "mps" if torch.mps.is_available() else "cpu"
        return cls(device, stored_dtype if _is_native(device, stored_dtype) else "float32")

    @property
    def torch_dtype(self) -> torch.dtype:
        dtype: torch.dtype = getattr(torch, self.dtype)
        return dtype

    @property
    def noise(self) -> float:
        """A margin, in logits, that no change of batch or kernel can overturn."""
        return 2e-3 if self.dtype == "float32" else 1.0

    def free_bytes(self) -> int:
        if self.device == "cuda":
            torch.cuda.empty_cache()
            return torch.cuda.mem_get_info()[0]
        return min([int(psutil.virtual_memory().available), *_free_in_cgroups()])

    def describe(self) -> dict[str, str]:
        """Everything about this machine that can change an output."""
        kind = torch.cuda.get_device_name() if self.device == "cuda" else self.device
        if self.device == "cpu":
            kind = f"cpu ({torch.backends.cpu.get_cpu_capability()})"
        return {"device": kind, "dtype": self.dtype, **library_versions()}


def is_out_of_memory(error: Exception) -> bool:
    # On the CPU and MPS, torch raises a plain RuntimeError.
    said = re.search("can't allocate memory|out of memory", str(error))
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or bool(said)


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in ("torch", "transformers", "tokenizers", "peft")}


def _free_in_cgroups() -> Iterator[int]:
    """What each memory limit on this process leaves, such as its container's."""
    if not OWN_CGROUPS.exists():
        return
    for line in OWN_CGROUPS.read_text().splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _MEMORY_FILES:
            continue
        limit_file, use_file, prefix = _MEMORY_FILES[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = CGROUPS / controller / group
            try:
                limit, used = (int((folder / name).read_text()) for name in (limit_file, use_file))
                stat = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            except (OSError, ValueError):  # it is not mounted here, or its limit is "max"
                continue
            # The kernel drops cached files before it refuses memory.
            cached = sum(int(stat.get(prefix + name, 0)) for name in ("active_file", "inactive_file"))
            yield max(0, limit - used + cached)


def _is_native(device: str, dtype: str) -> bool:
    if dtype == "bfloat16":
        if device == "cuda":
            return bool(torch.cuda.is_bf16_supported(including_emulation=False))
        if device == "mps":
            return torch.backends.mps.is_macos_or_newer(14, 0)
        # Without these instructions torch emulates bf16, up to 70 times slower than fp32.
        return bool(torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())
    return dtype == "float16" and device != "cpu"
