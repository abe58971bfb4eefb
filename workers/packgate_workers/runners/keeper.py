"""Runs a command, and ends it and all that it started when it exits or when standard input closes.

It is a process of its own, because that pipe closes however the worker ends, even by SIGKILL.
"""

import ctypes
import select
import signal
import subprocess
import sys
from contextlib import suppress

import psutil

STOP_SECONDS = 5
NOT_STARTED = 127
_PR_SET_CHILD_SUBREAPER = 36


def keep(command: list[str]) -> int:
    """The command's exit status, as a shell gives it."""
    if sys.platform == "linux":  # a process whose parent dies becomes this one's child, and so is found
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL)
    except OSError as error:
        print(error)
        return NOT_STARTED
    try:
        while process.poll() is None:
            closed, _, _ = select.select([sys.stdin], [], [], 0.05)
            if closed:
                return 0
        status = process.returncode
        return status if status >= 0 else 128 - status
    finally:
        _end_descendants()


def _end_descendants() -> None:
    """To the last, as the next server needs the GPU's memory."""
    number = signal.SIGTERM
    while descendants := psutil.Process().children(recursive=True):
        for process in descendants:
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)
        psutil.wait_procs(descendants, STOP_SECONDS)
        number = signal.SIGKILL


if __name__ == "__main__":
    # A SIGTERM for the whole worker must leave this to clean up. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGTERM, lambda *_: None)
    sys.exit(keep(sys.argv[1:]))
