"""Reads a request per line, runs it in a confined child, and writes a reply per line."""

import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

from packgate.data.sandbox import confine, programs

# The limit is CPU time, which load does not change. The clock only ends code that sleeps.
WALL_PER_CPU_SECOND = 20
_CHANNEL, _CONFINED = 3, b"+"


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    call_filter = None
    for line in sys.stdin:
        try:
            call_filter = call_filter or confine.system_call_filter()
        except (ImportError, RuntimeError) as error:
            reply: dict[str, Any] = {"unavailable": f"libseccomp cannot be loaded ({error})."}
        else:
            reply = _run(json.loads(line), call_filter)
        print(json.dumps(reply), flush=True)


def _run(request: dict[str, Any], call_filter: bytes) -> dict[str, Any]:
    scratch = tempfile.mkdtemp(prefix="packgate-sandbox-")
    nonce = os.urandom(16).hex().encode()  # so that neither an early exit nor a print can look like a result
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        _child(request, scratch, writer, nonce, call_filter)
    os.close(writer)
    written, in_time = _read(reader, time.monotonic() + WALL_PER_CPU_SECOND * request["cpu"])
    os.close(reader)
    os.kill(child, signal.SIGKILL)
    _, status, usage = os.wait4(child, 0)
    _remove(scratch)

    cpu, code = usage.ru_utime + usage.ru_stime, os.waitstatus_to_exitcode(status)
    if not written.startswith(_CONFINED):
        if not written:
            raise OSError("The sandbox's child ended before it was confined.")
        return {"unavailable": written.decode()}
    reason, detail, value = "error", f"The program ended early, with status {code}.", None
    if not in_time or code == -signal.SIGXCPU or cpu >= request["cpu"]:
        reason, detail = "time", f"The limit is {request['cpu']} s of CPU time."
    elif nonce in written:
        with suppress(ValueError):
            reason, detail, value = json.loads(written.rpartition(nonce)[2])
    return {"reason": reason, "detail": detail, "value": value, "cpu_seconds": cpu}


def _child(request: dict[str, Any], scratch: str, writer: int, nonce: bytes, call_filter: bytes) -> NoReturn:
    try:
        os.dup2(writer, _CHANNEL)
        nothing = os.open(os.devnull, os.O_RDWR)
        for standard in range(3):
            os.dup2(nothing, standard)
        os.closerange(_CHANNEL + 1, 1024)
        os.chdir(scratch)
        tempfile.tempdir = scratch
        try:
            confine.confine(scratch, request["readable"], request["cpu"], call_filter)
        except OSError as error:
            os.write(_CHANNEL, str(error).encode())
            raise
        os.write(_CHANNEL, _CONFINED)
        result = programs.attempt(request["program"], request["args"])
        with open(_CHANNEL, "wb") as channel:
            channel.write(nonce + json.dumps(result).encode())
    finally:
        os._exit(0)


def _read(reader: int, deadline: float) -> tuple[bytes, bool]:
    written = bytearray()
    while select.select([reader], [], [], max(0, deadline - time.monotonic()))[0]:
        chunk = os.read(reader, 2**16)
        written += chunk
        if not chunk or len(written) > 8 * confine.FILE_BYTES:
            return bytes(written), True
    return bytes(written), False


def _remove(scratch: str) -> None:
    try:
        Path(scratch).rmdir()
    except OSError:
        # Python's own rmtree gives up on folders that are unreadable or very deep.
        for command in (["/bin/chmod", "-R", "u+rwx"], ["/bin/rm", "-rf"]):
            subprocess.run([*command, scratch], check=False)


if __name__ == "__main__":
    serve()
