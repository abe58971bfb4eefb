"""Clients that stop in the middle of an upload or a download."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from loopback import MIB, listening, release_weights
from packgate.server.api import bodies
from receiver import eventually

WEIGHTS = "/packs/big/files/model.safetensors"
FORM = (
    "POST /suites",
    "Content-Length: 999\r\nContent-Type: multipart/form-data; boundary=b\r\n\r\n"
    '--b\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\nbegun',
)
FILE = (f"PUT /files/{'0' * 64}", "Content-Length: 999\r\n\r\nbegun")
DOWNLOAD = (f"GET {WEIGHTS}", "\r\n")


@pytest.fixture
def http(api, released):
    released("a", "b")
    with (
        listening(api) as url,
        httpx.Client(base_url=url, headers=api.headers, trust_env=False, timeout=30) as http,
    ):
        yield http


@pytest.fixture
def stall(http):
    """Begins a request, and then neither sends nor reads."""

    def stall(request, rest):
        client = stack.enter_context(socket.socket())
        client.settimeout(30)
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        client.connect(("127.0.0.1", http.base_url.port))
        token = http.headers["authorization"]
        client.sendall(f"{request} HTTP/1.1\r\nHost: own\r\nAuthorization: {token}\r\n{rest}".encode())
        return client

    with ExitStack() as stack:
        yield stall


def uploads_begun(registry):
    return len(list(registry.store.root.glob(".*/file")))


def test_stalled_transfers_hold_up_no_rollback_download_or_upload(api, http, stall, registry):
    weights = release_weights(api, "big", 12 * MIB)
    for request in 200 * [FILE] + 45 * [FORM] + 45 * [DOWNLOAD]:
        stall(*request)
    eventually(lambda: uploads_begun(registry) >= 40)
    assert http.post("/packs/production/rollback", json={"from": "big"}).json()["pack"] == "b"
    assert http.get("/packs/production").json()["id"] == "b"
    assert http.get(WEIGHTS).content == weights
    rows = {"file": b"prompt,completion\n1,2"}
    assert http.post("/datasets", data={"name": "rows"}, files=rows).status_code == 201
    eventually(lambda: uploads_begun(registry) == 200)


@pytest.mark.parametrize("begun", [FILE, FORM], ids=["file", "form"])
def test_a_stalled_upload_times_out_and_leaves_nothing(stall, registry, monkeypatch, begun):
    monkeypatch.setattr(bodies, "STALL_SECONDS", 0.2)
    with stall(*begun).makefile("rb") as reply:
        assert reply.read().startswith(b"HTTP/1.1 408")
    assert uploads_begun(registry) == 0


def test_one_upload_too_many_is_refused_until_another_ends(http, stall, registry, monkeypatch):
    monkeypatch.setattr(bodies, "MAX_TRANSFERS", 1)
    stalled = stall(*FILE)
    eventually(lambda: uploads_begun(registry))
    refused = http.put(f"/files/{'0' * 64}")
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
    stalled.close()
    eventually(lambda: http.put(f"/files/{'0' * 64}").status_code == 422)


def test_a_stalled_download_loses_its_place(api, http, stall, monkeypatch):
    release_weights(api, "big", 12 * MIB)
    monkeypatch.setattr(bodies, "MAX_TRANSFERS", 1)
    monkeypatch.setattr(bodies, "STALL_SECONDS", 2)
    assert stall(*DOWNLOAD).recv(12) == b"HTTP/1.1 200"
    assert http.get("/packs/big/files/config.json").status_code == 429
    eventually(lambda: http.get("/packs/big/files/config.json").is_success)


def test_uploads_that_wait_to_be_parsed_hold_no_thread(http, registry, monkeypatch):
    parsing, go_on, keep = [], threading.Event(), registry.store.keep

    def slow(*arguments):
        parsing.append(True)
        go_on.wait()
        return keep(*arguments)

    def upload(number):
        rows = {"file": b"prompt,completion\n1,2"}
        return http.post("/datasets", data={"name": f"rows{number}"}, files=rows).status_code

    monkeypatch.setattr(registry.store, "keep", slow)
    with ThreadPoolExecutor(45) as pool:
        try:
            statuses = pool.map(upload, range(45))
            eventually(lambda: parsing)
            assert http.get("/packs/a/files/config.json").content == b"{}"
            assert len(parsing) <= bodies.FORMS_PARSED_AT_ONCE
        finally:
            go_on.set()
        assert set(statuses) == {201}
