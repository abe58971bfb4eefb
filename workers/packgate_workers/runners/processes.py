"""A runner's commands as processes, none of which outlives its `with` block or the worker."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from packgate_workers.runners import RunnerFault, keeper
from packgate_workers.runners.config import Runner

LAST_WORDS = 600  # characters
_VERSION = re.compile(r"^(?:[\w-]+ )?version:? +(\S.*)|^v?(\d+\.\d+\S*)$", re.M)


@dataclass(frozen=True)
class Process:
    name: str  # the runner's
    keeper: subprocess.Popen[bytes]
    log: Path

    def fault(self, what: str) -> RunnerFault:
        with self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - LAST_WORDS))
            said = " ".join(log.read().decode(errors="replace").split())
        return RunnerFault(f"The runner {self.name!r} {what}." + (f" Its log ends: {said}" if said else ""))

    def require_running(self) -> None:
        if self.keeper.poll() is not None:
            raise self.fault(f"ended with status {self.keeper.returncode}")

    def addresses(self, port: int) -> set[str]:
        """Those at which it listens on this port."""
        sockets = []
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(self.keeper.pid).children(recursive=True):
                with suppress(psutil.Error):
                    sockets += process.net_connections("tcp")
        return {
            one.laddr.ip for one in sockets if one.status == psutil.CONN_LISTEN and one.laddr.port == port
        }


@contextmanager
def started(name: str, runner: Runner, command: list[str], log: Path) -> Iterator[Process]:
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-P", keeper.__file__, *command],
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=subprocess.STDOUT,
            env=runner.environment(),
            start_new_session=True,
        )
    try:
        yield Process(name, process, log)
    finally:
        process.communicate()  # closes its input, and waits
        if process.returncode < 0:  # the keeper itself was killed
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def version(name: str, runner: Runner, log: Path) -> str:
    """Engines print it among their logs, which may hold the time."""
    with started(name, runner, runner.version_command, log) as process:
        try:
            status = process.keeper.wait(runner.start_seconds)
        except subprocess.TimeoutExpired:
            raise process.fault(f"did not print its version in {runner.start_seconds:g} s") from None
        if status != 0:
            raise process.fault(f"ended with status {status} when it was asked for its version")
        found = _VERSION.search(log.read_text(errors="replace"))
        if not found:
            raise process.fault("printed no line like `1.2.3` or `version: 1.2.3`")
    return (found[1] or found[2]).strip()[:100]
