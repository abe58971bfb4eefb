"""The rows `production_read` and `rollback`. Each server is one process on SQLite. MLflow checks no token."""

import asyncio
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

import httpx
import psutil

from packgate.core.settings import Settings
from packgate.server.local import local_server
from packgate.storage.registry import Registry

from . import rows
from .contest import Bench, Contest, Facts

CONNECTIONS, SECONDS, MOVES = 16, 5, 100
MLFLOW = "/api/2.0/mlflow"
ALIAS = f"{MLFLOW}/registered-models/alias"


@contextmanager
def _servers(bench: Bench) -> Iterator[tuple[httpx.Client, httpx.Client]]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=bench.home)))
        ours, _ = stack.enter_context(local_server(folder / "packgate", "--no-worker", log_level="warning"))
        rows.release(Registry(Settings(home=folder / "packgate")), 1, 2)
        yield ours.http, stack.enter_context(_mlflow(bench, folder))


@contextmanager
def _mlflow(bench: Bench, folder: Path) -> Iterator[httpx.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--port", str(port), "--workers", "1", "--uvicorn-opts", "--no-access-log"]
    command = [bench.peers / "mlflow", "server", "--backend-store-uri", "sqlite:///mlflow.db", *options]
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    with (
        subprocess.Popen(command, cwd=folder, env=os.environ | quiet, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    http.post(f"{MLFLOW}/registered-models/create", json={"name": "default"})
                    break
                time.sleep(0.5)
            for _ in range(2):
                version = {"name": "default", "source": "s3://models/default"}
                http.post(f"{MLFLOW}/model-versions/create", json=version).raise_for_status()
            http.post(ALIAS, json=_alias(2)).raise_for_status()
            yield http
        finally:
            for process in [*psutil.Process(server.pid).children(recursive=True), server]:
                process.terminate()


def _alias(version: int) -> Facts:
    return {"name": "default", "alias": "production", "version": str(version)}


async def _reads(http: httpx.Client, path: str) -> Facts:
    url, token = http.base_url, http.headers.get("authorization", "none")
    request = f"GET {path} HTTP/1.1\r\nHost: {url.netloc.decode()}\r\nAuthorization: {token}\r\n\r\n".encode()

    async def connection() -> int:
        reader, writer = await asyncio.open_connection(url.host, url.port)
        count = 0
        while time.perf_counter() < started + SECONDS:
            writer.write(request)
            if not (head := await reader.readuntil(b"\r\n\r\n")).startswith(b"HTTP/1.1 200"):
                raise SystemExit(head.decode())
            await reader.readexactly(int(re.search(rb"content-length: (\d+)", head.lower())[1]))
            count += 1
        writer.close()
        return count

    started = time.perf_counter()
    count = sum(await asyncio.gather(*(connection() for _ in range(CONNECTIONS))))
    return {"seconds": (each := (time.perf_counter() - started) / count), "per_second": 1 / each}


@contextmanager
def production_read(bench: Bench) -> Iterator[Contest]:
    alias = f"{ALIAS}?name=default&alias=production"
    with _servers(bench) as (ours, theirs):
        yield Contest(
            lambda: asyncio.run(_reads(ours, "/packs/production")),
            lambda _: asyncio.run(_reads(theirs, alias)),
            [{}],
        )


def _moves(server: httpx.Client, path: str, body: Callable[[int], Facts]) -> Facts:
    """To 1 and 2 in turn. httpx would add most of a millisecond of its own to each."""
    headers = {
        "Authorization": server.headers.get("authorization", "none"),
        "Content-Type": "application/json",
    }
    times = []
    with closing(HTTPConnection(server.base_url.host, server.base_url.port)) as connection:
        for count in range(MOVES):
            started = time.perf_counter()
            connection.request("POST", path, json.dumps(body(1 + count % 2)).encode(), headers)
            said = (reply := connection.getresponse()).read()
            times.append(time.perf_counter() - started)
            if reply.status != 200:
                raise SystemExit(said.decode())
    return {"seconds": median(times)}


@contextmanager
def rollback(bench: Bench) -> Iterator[Contest]:
    with _servers(bench) as (ours, theirs):
        yield Contest(
            lambda: _moves(
                ours, "/packs/production/rollback", lambda n: {"from": f"p{3 - n}", "to": f"p{n}"}
            ),
            lambda _: _moves(theirs, ALIAS, _alias),
            [{}],
        )
