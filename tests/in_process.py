"""The API in this process, with no worker."""

from functools import partial

import pytest
from fastapi.testclient import TestClient

import fakes
from packgate.core.settings import Settings
from packgate.maintenance import gc
from packgate.server.app import app_for
from packgate.server.auth import tokens
from packgate.storage.registry import Registry


@pytest.fixture
def registry(tmp_path, fresh):
    (tmp_path / "roots").mkdir()
    registry = Registry(Settings(home=tmp_path / "home", import_roots=[tmp_path / "roots"], **fresh()))
    registry.migrate()
    gc.claim_store(registry)
    tokens.write_admin_file(registry, only_if_none=True)
    yield registry
    registry.engine.dispose()


@pytest.fixture
def api(registry):
    token = (registry.settings.home / "admin.token").read_text()
    return TestClient(app_for(registry), headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def upload(api):
    def upload(content=fakes.SUITE, headers=None, files=(), **form):
        form = {"name": "sums", "grader": "number"} | form
        return api.post("/suites", data=form, files=[("file", content), *files], headers=headers)

    return upload


@pytest.fixture
def gated(api, upload, registry):
    """Makes a pack of the model `default`, with a report for the current gate and release."""
    upload()
    api.put("/models/default", json={"suites": ["sums"]})
    return partial(fakes.gated, registry)


@pytest.fixture
def released(api, gated):
    def released(*ids):
        for id in ids:
            assert api.post(f"/packs/{gated(id)}/promote").status_code == 200

    return released
