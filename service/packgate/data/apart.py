"""Work on a large file, done in a process of its own.

In the API's process it would hold the interpreter while a rollback waits, and its memory would stay.
"""

import os
import pickle
import resource
import signal
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from packgate.core.errors import PackgateError, TooLarge
from packgate.data.readers import PACKED

# Below this, the work takes less time than the start of a process.
SMALL_BYTES = 2**18
MEMORY_BYTES = 2 * 2**30

Result = TypeVar("Result")


def run(work: Callable[[], Result], files: Sequence[Path]) -> Result:
    """`work` is a partial of a module's function, and reads those files."""
    if sum(path.stat().st_size for path in files) < SMALL_BYTES and not any(map(_is_packed, files)):
        return work()
    command = [sys.executable, "-P", "-m", __name__]
    done = subprocess.run(command, input=pickle.dumps(work), stdout=subprocess.PIPE, check=False)
    # Native code aborts when it gets no memory.
    if done.returncode == -signal.SIGABRT:
        raise _too_large()
    done.check_returncode()
    outcome: Result | Exception = pickle.loads(done.stdout)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _is_packed(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4).startswith(PACKED)


def _too_large() -> TooLarge:
    return TooLarge(f"Reading the file takes more than {MEMORY_BYTES // 2**30} GiB. Send it in parts.")


def _main() -> None:
    os.nice(5)
    _, most = resource.getrlimit(resource.RLIMIT_DATA)
    if sys.platform == "linux" and most == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, most))
    try:
        outcome = pickle.load(sys.stdin.buffer)()
    except MemoryError:
        outcome = _too_large()
    except (PackgateError, OSError) as error:
        outcome = error
    pickle.dump(outcome, sys.stdout.buffer)


if __name__ == "__main__":
    _main()
