"""Train, merge and generate. Needs only torch, transformers and peft."""

_MALLOC = [
    # The caches of small blocks keep freed tensors from being joined and used again. That costs
    # training on a CPU a sixth more memory.
    "glibc.malloc.mxfast=0",
    "glibc.malloc.tcache_count=0",
    # A large tensor is fresh memory, which the kernel would else hand over 4 KiB at a time.
    "glibc.malloc.hugetlb=1",
]
ENVIRONMENT = {"GLIBC_TUNABLES": ":".join(_MALLOC)}  # for the process that computes


class EngineError(Exception):
    """The model or the data cannot be used, and trying again would not help."""


def brief(error: Exception) -> str:
    """Its first line, with its type unless it is our own."""
    first_line = str(error).strip().partition("\n")[0][:200]
    return first_line if isinstance(error, EngineError) else f"{type(error).__name__}: {first_line}"
