"""The API of this process on a real socket, for clients that TestClient cannot stand in for."""

import os
import socket
import threading
from contextlib import contextmanager

import uvicorn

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
