"""The API in this process, with no worker. `worker` writes the rows that one would."""

import pytest
from fastapi.testclient import TestClient

from packgate import gates, tokens
from packgate.api import app_for
from packgate.registry import Registry
from packgate.settings import Settings
from packgate.tables import Pack, Report

SUITE = b"prompt,reference,split\n1+1,2,train\n2+2,4,holdout"


@pytest.fixture
def registry(tmp_path):
    (tmp_path / "roots").mkdir()
    registry = Registry(Settings(home=tmp_path / "home", import_roots=[tmp_path / "roots"]))
    registry.migrate()
    tokens.write_admin_file(registry, only_if_none=True)
    yield registry
    registry.engine.dispose()


@pytest.fixture
def api(registry):
    token = (registry.settings.home / "admin.token").read_text()
    return TestClient(app_for(registry), headers={"Authorization": f"Bearer {token}"})


@pytest.fixture
def upload(api):
    def upload(content=SUITE, headers=None, files=(), **form):
        form = {"name": "sums", "grader": "number"} | form
        return api.post("/suites", data=form, files=[("file", content), *files], headers=headers)

    return upload


@pytest.fixture
def gated(api, upload, registry):
    """Makes a pack of the model `default`, with a report for the current gate and release."""
    upload()
    api.put("/models/default", json={"suites": ["sums"]})

    def gated(id, verdict="SHIP", kind="gate"):
        with registry.write() as session:
            model = gates.get_model(session, "default")
            if not api.get(f"/packs/{id}").is_success:
                files = [{"path": "config.json", "size": 2, "sha256": registry.store.put(b"{}")}]
                facts = {"dtype": "float32", "decoding": {}, "versions": {}, "trained_on": "", "job": ""}
                session.add(Pack(id=id, model="default", digest=f"digest-{id}", files=files, **facts))
                session.flush()
            if verdict:
                when = {"gate_version": model.gate_version, "release": model.release}
                found = {"verdict": verdict, "passed": verdict != "FAIL", "holdouts": [], "file": ""}
                session.add(Report(kind=kind, model="default", pack=id, **when, **found))
        return id

    return gated


@pytest.fixture
def released(api, gated):
    def released(*ids):
        for id in ids:
            assert api.post(f"/packs/{gated(id)}/promote").status_code == 200

    return released
