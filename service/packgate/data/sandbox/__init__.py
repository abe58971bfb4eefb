"""Run untrusted code where it can reach nothing.

A program is a function of a module in this folder, such as `sql.plan`. For each module that it uses, a
thread keeps a server process that has imported it and holds no secret. The server forks once per run, and
the child confines itself before it calls the function.
"""

import json
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packgate.core.errors import NoSandbox

CPU_SECONDS = 3

_local = threading.local()


@dataclass(frozen=True)
class Outcome:
    reason: str | None  # why the program gave no value
    detail: str
    value: Any
    cpu_seconds: float


def run(
    program: str, *, cpu_seconds: int = CPU_SECONDS, readable: Sequence[Path] = (), **args: Any
) -> Outcome:
    """Raises `OSError` where the machine failed and not the program, so that no grade comes of it."""
    if sys.platform != "linux":
        raise NoSandbox("Generated code runs only in a sandbox, and packgate's needs Linux 5.13 or later.")
    module, function = program.split(".")
    paths = [str(path) for path in readable]
    reply = _server(module).ask({"function": function, "args": args, "cpu": cpu_seconds, "readable": paths})
    if "unavailable" in reply:
        raise NoSandbox(
            f"Generated code runs only in a sandbox, and there is none here: {reply['unavailable']}"
        )
    if "fault" in reply:
        raise OSError(reply["fault"])
    return Outcome(**reply)


def _server(module: str) -> "_Server":
    servers: dict[str, _Server] = vars(_local)
    if module not in servers or servers[module].process.poll() is not None:
        servers[module] = _Server(module)
    return servers[module]


class _Server:
    def __init__(self, module: str) -> None:
        environment = {
            "PYTHONPATH": str(Path(__file__).parents[3]),
            "PYTHONHASHSEED": "0",
            "PYTHONUTF8": "1",
            "OMP_NUM_THREADS": "1",
        }
        command = [sys.executable, "-BPs", "-Wignore", "-m", "packgate.data.sandbox.server", module]
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        weakref.finalize(self, self.process.__exit__, None, None, None)

    def ask(self, request: dict[str, Any]) -> Any:
        assert self.process.stdin and self.process.stdout
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        line = self.process.stdout.readline()
        if not line.endswith(b"\n"):
            raise OSError("The sandbox's server ended.")
        return json.loads(line)
