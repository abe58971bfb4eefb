"""Reads a request per line, runs it in a confined child, and writes a reply per line."""

import json
import os
import random
import select
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from packgate.data.sandbox import confine
from packgate.data.sandbox.failure import Failed

Program = Callable[[], Any]

# The limit is CPU time, which load does not change. The clock only ends code that sleeps.
WALL_PER_CPU_SECOND = 20
_CHANNEL, _CONFINED = 3, b"+"
# What a crash, a limit or a timer of its own brings on a program. It cannot send a signal, even to itself.
_OWN_SIGNALS = {
    *(signal.SIGSEGV, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP, signal.SIGABRT),
    *(signal.SIGSYS, signal.SIGPIPE, signal.SIGXFSZ, signal.SIGALRM, signal.SIGVTALRM, signal.SIGPROF),
}


def serve(module: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    programs = import_module(f"packgate.data.sandbox.{module}")
    call_filter = None
    for line in sys.stdin:
        try:
            call_filter = call_filter or confine.system_call_filter()
        except (ImportError, RuntimeError) as error:
            reply: dict[str, Any] = {"unavailable": f"libseccomp cannot be loaded ({error})."}
        else:
            request = json.loads(line)
            program = partial(getattr(programs, request["function"]), **request["args"])
            try:
                reply = _run(program, request["readable"], request["cpu"], call_filter)
            except OSError as error:
                reply = {"fault": f"The sandbox failed: {error}"}
        print(json.dumps(reply), flush=True)


def _run(program: Program, readable: list[str], cpu_limit: int, call_filter: bytes) -> dict[str, Any]:
    scratch = tempfile.mkdtemp(prefix="packgate-sandbox-")
    nonce = os.urandom(16).hex().encode()  # so that neither an early exit nor a print can look like a result
    reader, writer = os.pipe()
    child = os.fork()
    if child == 0:
        enter = partial(confine.confine, scratch, readable, cpu_limit, call_filter)
        _child(program, enter, scratch, writer, nonce)
    os.close(writer)
    deadline = time.monotonic() + WALL_PER_CPU_SECOND * cpu_limit
    written = _read(reader, deadline)
    os.close(reader)
    in_time = nonce in written or _ends_by(child, deadline)
    held_up = not in_time and not _sleeps(child)
    os.kill(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    _remove(scratch)

    cpu, code = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
    if not written:
        raise OSError("its process ended before it was confined.")
    if not written.startswith(_CONFINED):
        return {"unavailable": written.decode()}
    out_of_time = ("time", f"The limit is {cpu_limit} s of CPU time.", None)
    if code == -signal.SIGXCPU or cpu >= cpu_limit:
        result = out_of_time
    elif held_up:
        raise OSError("its process was stopped, or the machine gave it no time.")
    elif not in_time:
        result = out_of_time
    else:
        result = _result(written, nonce, code)
    reason, detail, value = result
    # The program's own files are gone by now, so it is not what filled the disk.
    if reason == "error" and shutil.disk_usage(tempfile.gettempdir()).free < confine.FILE_BYTES:
        raise OSError(f"the disk of {tempfile.gettempdir()} is full.")
    return {"reason": reason, "detail": detail, "value": value, "cpu_seconds": cpu}


def _result(written: bytes, nonce: bytes, code: int) -> Any:
    if nonce in written:
        with suppress(ValueError):
            return json.loads(written.rpartition(nonce)[2])
    if code < 0 and -code not in _OWN_SIGNALS:
        raise OSError(f"its process was killed from outside, by signal {-code}. Memory may have run out.")
    return "error", f"The program ended early, with status {code}.", None


def _child(program: Program, enter: Callable[[], None], scratch: str, writer: int, nonce: bytes) -> NoReturn:
    try:
        os.dup2(writer, _CHANNEL)
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nothing, standard)
        os.closerange(_CHANNEL + 1, 1024)
        os.chdir(scratch)
        tempfile.tempdir = scratch
        try:
            enter()
        except OSError as error:
            os.write(_CHANNEL, str(error).encode())
            raise
        os.write(_CHANNEL, _CONFINED)
        result = _attempt(program)
        with open(_CHANNEL, "wb") as channel:
            channel.write(nonce + json.dumps(result).encode())
    finally:
        os._exit(0)


def _attempt(program: Program) -> tuple[str | None, str, Any]:
    random.seed(0)
    try:
        return None, "", program()
    except Failed as failure:
        return failure.args[0], failure.args[1][:300], None
    except MemoryError:
        return "memory", "The limit is 1 GiB.", None
    except BaseException as error:
        return "error", f"{type(error).__name__}: {error}"[:300], None


def _read(reader: int, deadline: float) -> bytes:
    written = bytearray()
    while select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
        chunk = os.read(reader, 2**16)
        written += chunk
        if not chunk or len(written) > 8 * confine.FILE_BYTES:
            break
    return bytes(written)


def _ends_by(child: int, deadline: float) -> bool:
    """A child is left to end by itself, or our own kill could not be told from another's."""
    while not os.waitid(os.P_PID, child, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def _sleeps(child: int) -> bool:
    """Whether it waits by its own choice, and not for a core, a disk or a SIGCONT."""
    for _ in range(50):
        state = Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0]
        if state == "S":
            return True
        time.sleep(0.01)
    return False


def _remove(scratch: str) -> None:
    try:
        Path(scratch).rmdir()
    except OSError:
        # Python's own rmtree gives up on folders that are unreadable or very deep.
        for command in (["/bin/chmod", "-R", "u+rwx"], ["/bin/rm", "-rf"]):
            subprocess.run([*command, scratch], check=False)


if __name__ == "__main__":
    serve(sys.argv[1])
