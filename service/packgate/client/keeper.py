"""Keeps the server of `pull --restart` running, and stops it when standard input closes.

It is a process of its own, because that pipe closes however `pull` ends, even by SIGKILL. It is run by
its path and imports nothing of packgate's, so that it adds no time to a rollback.
"""

import os
import select
import signal
import subprocess
import sys
import time
from contextlib import suppress

STOP_SECONDS = 10
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 30


def keep(command: str) -> None:
    pause = FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        server = subprocess.Popen(command, shell=True, stdin=subprocess.DEVNULL, start_new_session=True)
        try:
            while server.poll() is None:
                if _told_to_stop(within=0.2):
                    return
        finally:
            _stop(server)
        if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
            pause = FIRST_PAUSE_SECONDS
        said = f"The server of --restart ended with status {server.returncode}. It starts again in {pause} s."
        with suppress(OSError):
            print(said, file=sys.stderr, flush=True)
        if _told_to_stop(within=pause):
            return
        pause = min(2 * pause, LONGEST_PAUSE_SECONDS)


def _told_to_stop(within: float) -> bool:
    readable, _, _ = select.select([sys.stdin], [], [], within)
    return bool(readable)


def _stop(server: subprocess.Popen[bytes]) -> None:
    """Its whole group, and to the end, as the next one needs the port and the GPU's memory."""
    deadline = time.monotonic() + STOP_SECONDS
    server.terminate()  # alone at first, so that it can finish the requests in hand
    with suppress(subprocess.TimeoutExpired):
        server.wait(STOP_SECONDS)
    with suppress(ProcessLookupError):
        os.killpg(server.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            os.killpg(server.pid, 0)
            time.sleep(0.02)
        os.killpg(server.pid, signal.SIGKILL)
    server.wait()


if __name__ == "__main__":
    # A SIGTERM that is meant for `pull` may reach this too, which must outlive it to stop the server.
    # Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGTERM, lambda *_: None)
    keep(sys.argv[1])
