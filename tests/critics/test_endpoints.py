import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from packgate.core.errors import Invalid
from packgate.critics import endpoints
from packgate.storage.tables import Endpoint
from receiver import chat_endpoint, eventually


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(endpoints, "FIRST_PAUSE_SECONDS", 0.001)


def complete(url, text="hello", model="m", timeout=60):
    endpoint = Endpoint(
        name="big", url=url, model=model, key="sk-secret", max_tokens=8, timeout_seconds=timeout
    )
    return endpoints.complete(endpoint, [{"role": "user", "content": text}], lambda _: True)


def test_rate_limits_server_errors_and_time_outs_are_retried():
    replies = iter([lambda: 429, lambda: 503, lambda: time.sleep(1.5) or "late", lambda: "fine"])
    with chat_endpoint(lambda _: next(replies)()) as (url, received):
        assert complete(url, timeout=1) == "fine"
    assert (len(received), received[0][1]["Authorization"]) == (4, "Bearer sk-secret")


@pytest.mark.parametrize(
    ("reply", "error", "tries"),
    [(500, ConnectionError, 6), (401, Invalid, 1), (400, Invalid, 1), (None, Invalid, 1)],
)
def test_a_failure_is_an_error_that_does_not_show_the_key(reply, error, tries):
    with chat_endpoint(lambda _: reply) as (url, received), pytest.raises(error, match="'big'") as raised:
        complete(url)
    assert (len(received), "sk-secret" in str(raised.value)) == (tries, False)


def test_it_works_against_transformers_serve(knowing):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    folder, url = str(knowing(range(19))), f"http://127.0.0.1:{port}"

    def is_up():
        assert server.poll() is None
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health").is_success

    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        folder,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(command) as server:
        try:
            eventually(is_up, 120)
            assert complete(f"{url}/v1", "ask k7", folder).strip() == "it v7"
        finally:
            server.kill()
