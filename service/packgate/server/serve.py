"""`packgate serve`: the API, with one worker beside it."""

import fcntl
import os
import resource
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import uvicorn

from packgate.client.connection import ADMIN_FILE, LOOPBACK, URL_FILE
from packgate.core.errors import PackgateError
from packgate.maintenance import upgrades
from packgate.server.api import bodies
from packgate.server.app import app_for
from packgate.server.auth import sessions, tokens
from packgate.storage.registry import Registry

# A worker that cannot start is tried no more often than this.
RESTART_SECONDS = 15
# Each upload and download holds two, and the usual limit is 1,024.
OPEN_FILES = 8192


def worker_command() -> list[str]:
    if missing := [name for name in ("torch", "transformers", "peft") if not find_spec(name)]:
        raise PackgateError(
            f"A worker needs {', '.join(missing)}. Install packgate[worker], or serve with --no-worker."
        )
    return [sys.executable, "-P", "-m", "packgate_workers"]


def serve(host: str, port: int, *, with_worker: bool) -> None:
    command = worker_command() if with_worker else None
    registry = upgrades.opened()
    tokens.write_admin_file(registry, only_if_none=True)
    _allow_open_files()
    listener = _listen(host, port)
    reachable = {"0.0.0.0": "127.0.0.1", "localhost": "127.0.0.1", "::": "::1"}.get(host, host)
    url = str(httpx.URL(scheme="http", host=reachable, port=listener.getsockname()[1]))
    _lead_commands_to(url, registry.settings.home)
    _greet(registry, url, with_link=host in LOOPBACK)
    config = uvicorn.Config(app_for(registry), log_config=None, access_log=False, timeout_graceful_shutdown=2)
    with kept_running(command) if command else nullcontext(), suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])


def _allow_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(OPEN_FILES, hard)), hard))


def _listen(host: str, port: int) -> socket.socket:
    """Accepted connections inherit its options."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise PackgateError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --port."
        ) from error
    # Without this, a reply in two writes waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if sys.platform == "linux":
        # Without this, closing a connection waits for ever on a client that does not read.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, bodies.STALL_SECONDS * 1000)
    return listener


def _lead_commands_to(url: str, home: Path) -> None:
    """Of the servers on one home, commands use the one that holds a lock. When it ends, another takes it."""
    lock = os.open(home / "server.lock", os.O_WRONLY | os.O_CREAT, 0o600)  # open until this process ends

    def take(how: int) -> None:
        fcntl.flock(lock, how)
        unfinished = home / f".{URL_FILE}"
        unfinished.write_text(url)
        unfinished.replace(home / URL_FILE)

    try:
        take(fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        threading.Thread(target=take, args=[fcntl.LOCK_EX], name="next server", daemon=True).start()


def _greet(registry: Registry, url: str, *, with_link: bool) -> None:
    """A server that others can reach keeps its output in a log, where a link must not be."""
    print(f"packgate is at {url}")
    admin = registry.settings.home / ADMIN_FILE
    if admin.exists():
        print(f"Its admin token is in {admin}")
        with registry.write() as session:
            owner = tokens.find(session, admin.read_text().strip())
            if owner and with_link:
                print(f"This link signs you in, once: {url}{sessions.link(session, owner.id)}")
    sys.stdout.flush()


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
