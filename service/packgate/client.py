"""A small client for the API, and a server to point it at. The demo and the benchmarks use them."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from packgate.errors import PackgateError
from packgate.tokens import ADMIN_FILE


class Client:
    def __init__(self, url: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}"}
        self.http = httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False)

    def call(self, method: str, path: str, body: Any = None, **options: Any) -> Any:
        reply = self.http.request(method, path, json=body, **options)
        if reply.is_error:
            raise PackgateError(f"{method} {path}: {reply.json()['detail']}")
        return reply.json()

    def get(self, path: str, **params: Any) -> Any:
        return self.call("GET", path, params=params)

    def events(self, job: str) -> Iterator[dict[str, Any]]:
        """A job's progress, from its start to its end."""
        with self.http.stream("GET", f"/jobs/{job}/events") as stream:
            for line in stream.iter_lines():
                if line.startswith("data:"):
                    yield json.loads(line.removeprefix("data:"))

    def wait(self, job: str) -> Any:
        for _ in self.events(job):
            pass
        return self.get(f"/jobs/{job}")


@contextmanager
def local_server(
    home: Path, *options: str, **settings: str
) -> Iterator[tuple[Client, subprocess.Popen[str]]]:
    """Run `packgate serve` on a free port."""
    environment = os.environ | {
        f"PACKGATE_{name.upper()}": str(value) for name, value in (settings | {"home": home}).items()
    }
    command = [sys.executable, "-P", "-m", "packgate", "serve", "--port", "0", *options]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            if not (greeting := server.stdout.readline()):
                raise PackgateError("packgate serve did not start.")
            client = Client(greeting.split()[-1], (home / ADMIN_FILE).read_text())
            try:
                yield client, server
            finally:
                client.http.close()
        finally:
            server.send_signal(signal.SIGINT)
