"""A server of one's own, for the demo, the examples and the benchmarks."""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from packgate.client.connection import ADMIN_FILE, Connection
from packgate.core.errors import PackgateError


def environment(home: Path, **settings: object) -> dict[str, str]:
    """This process's, less what would lead to another installation, and with these settings."""
    others = {f"PACKGATE_{name}_URL" for name in ("DATABASE", "BROKER", "STORE")}
    chosen = {"log_level": "warning", "home": home} | settings
    inherited = {name: value for name, value in os.environ.items() if name.upper() not in others}
    return inherited | {f"PACKGATE_{name.upper()}": str(value) for name, value in chosen.items()}


@contextmanager
def local_server(
    home: Path, *options: str, token: str | None = None, **settings: object
) -> Iterator[tuple[Connection, subprocess.Popen[str]]]:
    """Run `packgate serve` on a free port."""
    command = [sys.executable, "-P", "-m", "packgate", "serve", "--port", "0", *options]
    with subprocess.Popen(
        command, env=environment(home, **settings), stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stdout
            greeting = server.stdout.readline()
            if not greeting:
                raise PackgateError("packgate serve did not start.")
            client = Connection(greeting.split()[-1], token or (home / ADMIN_FILE).read_text())
            try:
                yield client, server
            finally:
                client.http.close()
        finally:
            server.send_signal(signal.SIGINT)
