"""Train, merge and generate. Needs only torch, transformers and peft."""

# For the process that computes. glibc's caches of small blocks keep freed tensors from being joined
# and used again, which costs training on a CPU a sixth more memory.
ENVIRONMENT = {"GLIBC_TUNABLES": "glibc.malloc.mxfast=0:glibc.malloc.tcache_count=0"}


class EngineError(Exception):
    """The model or the data cannot be used, and trying again would not help."""


def brief(error: Exception) -> str:
    """Its first line, with its type unless it is our own."""
    first_line = str(error).strip().partition("\n")[0][:200]
    return first_line if isinstance(error, EngineError) else f"{type(error).__name__}: {first_line}"
