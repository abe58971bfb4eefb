"""`packgate serve`: the API, with one worker beside it."""

import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec

import httpx
import uvicorn

from packgate.client.connection import ADMIN_FILE, LOOPBACK, URL_FILE
from packgate.core.errors import PackgateError
from packgate.server.app import app_for
from packgate.server.auth import sessions, tokens
from packgate.storage.registry import Registry

# A worker that cannot start is tried no more often than this.
RESTART_SECONDS = 15


def worker_command() -> list[str]:
    if missing := [name for name in ("torch", "transformers", "peft") if not find_spec(name)]:
        raise PackgateError(
            f"A worker needs {', '.join(missing)}. Install packgate[worker], or serve with --no-worker."
        )
    return [sys.executable, "-P", "-m", "packgate_workers"]


def serve(host: str, port: int, *, with_worker: bool) -> None:
    command = worker_command() if with_worker else None
    registry = Registry.opened()
    tokens.write_admin_file(registry, only_if_none=True)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise PackgateError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from error
    # Accepted connections inherit this. Without it, a reply in two writes waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    reachable = {"0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}.get(host, host)
    url = str(httpx.URL(scheme="http", host=reachable, port=listener.getsockname()[1]))
    (registry.settings.home / URL_FILE).write_text(url)
    print(f"packgate is at {url}")
    if (admin := registry.settings.home / ADMIN_FILE).exists():
        print(f"Its admin token is in {admin}")
        with registry.write() as session:
            # A server that others can reach keeps its output in a log, where a link must not be.
            if (owner := tokens.find(session, admin.read_text().strip())) and host in LOOPBACK:
                print(f"This link signs you in, once: {url}{sessions.link(session, owner.id)}")
    sys.stdout.flush()
    config = uvicorn.Config(app_for(registry), log_config=None, access_log=False, timeout_graceful_shutdown=2)
    with kept_running(command) if command else nullcontext(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


@contextmanager
def kept_running(command: list[str], environment: dict[str, str] | None = None) -> Iterator[None]:
    """The worker ends when its standard input closes, which it does however this process ends."""
    stop = threading.Event()

    def keep() -> None:
        while not stop.is_set():
            arguments, started = [*command, "--until-stdin-closes"], time.monotonic()
            with subprocess.Popen(
                arguments, stdin=subprocess.PIPE, env=environment, start_new_session=True
            ) as worker:
                while not stop.wait(1) and worker.poll() is None:
                    pass
            stop.wait(started + RESTART_SECONDS - time.monotonic())

    keeper = threading.Thread(target=keep, name="worker keeper")
    keeper.start()
    try:
        yield
    finally:
        stop.set()
        keeper.join()
