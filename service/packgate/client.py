"""A small client for the API, and a server to point it at. The demo and the benchmarks use them."""

import json
from collections.abc import Iterator
from typing import Any

import httpx

from packgate.errors import PackgateError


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
