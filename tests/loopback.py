"""The API of this process on a real socket, for clients that TestClient cannot stand in for."""

import os
import socket
import socketserver
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from huggingface_hub import close_session, constants

import fakes

MIB = 2**20


@contextmanager
def listening(api):
    """Yields its URL."""
    config = uvicorn.Config(api.app, log_config=None, lifespan="off", ws="none", timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread.start()
        try:
            yield url
        finally:
            server.should_exit = True
            thread.join()


def token_for(api, *scopes):
    return api.post("/tokens", json={"name": "host", "scopes": scopes}).json()["token"]


def release_weights(api, id, size):
    """Makes a pack with random weights production, and gives those."""
    registry, weights = api.app.state.registry, os.urandom(size)
    with registry.write() as session:
        session.add(fakes.pack(registry.store, id, weights=weights))
    assert api.post(f"/packs/{fakes.gated(registry, id)}/promote").is_success
    return weights


@contextmanager
def no_other_hosts():
    """Holds Hugging Face's clients to 127.0.0.1, in this process and in those that it starts.

    Their default hosts are public. A proxy here takes any other request, refuses it and fails the test.
    """
    refused = []

    class Refusal(socketserver.StreamRequestHandler):
        def handle(self):
            refused.append(self.rfile.readline())
            self.wfile.write(b"HTTP/1.1 403 Forbidden\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")

    with socketserver.TCPServer(("127.0.0.1", 0), Refusal) as proxy, pytest.MonkeyPatch.context() as patch:
        for scheme in ("http", "https", "all"):
            for name in (f"{scheme}_proxy", f"{scheme}_proxy".upper()):
                patch.setenv(name, f"http://127.0.0.1:{proxy.server_address[1]}")
        for name in ("no_proxy", "NO_PROXY"):
            patch.setenv(name, "127.0.0.1")
        for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_UPDATE_CHECK"):
            patch.setenv(name, "1")
            patch.setattr(constants, name, True)
        close_session()  # the next one reads these variables
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        try:
            yield
        finally:
            proxy.shutdown()
            close_session()
    assert not refused, f"A client asked for another host: {refused}"
