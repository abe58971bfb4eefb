"""Real Chromium, with its back/forward cache on, and an API in this process that has no worker."""

import os
import shutil
import socket
import threading
from contextlib import contextmanager

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

from receiver import eventually
from scripted import Scripted

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


# Playwright keeps an event loop running in the tests' thread, which must end with this folder's tests.
@pytest.fixture(scope="package")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("There is no chromium on the PATH.")
    expect.set_options(timeout=90_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program, args=QUIET, ignore_default_args=["--disable-back-forward-cache"]
        )


@pytest.fixture
def visiting(browser):
    """Gives a page that fails its test at any error in a script or in the server."""

    @contextmanager
    def visiting(url):
        complaints = []
        with browser.new_context(base_url=url) as context:
            page = context.new_page()
            page.on(
                "console", lambda said: "Content Security" not in said.text or complaints.append(said.text)
            )
            page.on("pageerror", lambda error: complaints.append(error))
            page.on("response", lambda reply: reply.status < 500 or complaints.append(reply.url))
            yield page
        assert complaints == []

    return visiting


class Server:
    """It can stop, and start again on its port."""

    def __init__(self, app):
        self._app, self.port = app, 0

    def start(self):
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(self._app, lifespan="off", ws="none", log_config=None))
        self._thread = threading.Thread(target=self._server.run, args=[[listener]])
        self._thread.start()
        eventually(lambda: self._server.started)

    def stop(self):
        self._server.should_exit = True
        self._thread.join()


@pytest.fixture
def server(api):
    server = Server(api.app)
    server.start()
    yield server
    server.stop()


@pytest.fixture
def page(visiting, server, api):
    """Signed in as the admin."""
    with visiting(f"http://127.0.0.1:{server.port}") as page:
        page.request.get(api.post("/sign-in-links").json()["path"], max_redirects=0)
        yield page


@pytest.fixture
def visitor(api):
    """Signed in as the admin, for what needs no browser."""
    api.get(api.post("/sign-in-links").json()["path"], follow_redirects=False)
    return api


@pytest.fixture
def model(api, registry):
    return Scripted(api, registry)
