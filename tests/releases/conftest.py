"""The real pipeline, with only packing and measuring stood in for."""

from types import SimpleNamespace

import pytest

import fakes
from packgate.core.errors import Invalid
from packgate.core.hashing import digest
from packgate.jobs import jobs
from packgate_workers import packing
from packgate_workers.evaluation import reporting
from packgate_workers.process import child


@pytest.fixture
def claim(registry):
    def claim(id):
        with registry.write() as session:
            jobs.claim(session, jobs.get(session, id), "worker", 30)
        return id

    return claim


@pytest.fixture
def finish(api, registry, monkeypatch):
    """Runs a claimed job to its end. With no verdict, measuring is an error."""
    planned = SimpleNamespace()

    def imported(attempt, _):
        with attempt.write() as (session, job):
            pack = fakes.pack(registry.store, planned.pack, job.model, planned.weights.encode())
            pack.files.append(
                {"path": "packgate.json", "size": 0, "sha256": registry.store.put(pack.id.encode())}
            )
            pack.digest, pack.parent = digest(pack.files), planned.parent
            session.add(pack)
            session.flush()
            job.pack = pack.id
        return pack

    def report(_, trial):
        if planned.verdict is None:
            raise Invalid("The judge refuses its key.")
        when = (trial.gate.version, trial.release)
        return fakes.report(registry.store, trial.candidate, planned.verdict, *when, trial.kind)

    def finish(id, verdict="SHIP", pack=None, weights=None, parent=None):
        vars(planned).update(verdict=verdict, pack=pack, weights=weights or pack, parent=parent)
        child.run_job(registry, id, 1, 0)
        return api.get(f"/jobs/{id}").json()

    monkeypatch.setattr(packing, "imported", imported)
    monkeypatch.setattr(reporting, "report", report)
    return finish


@pytest.fixture
def push(api, gated, claim, finish):
    def push(pack, model="default", **options):
        id = api.post("/packs", json={"model": model, "source": "some/model"}).json()["id"]
        return finish(claim(id), pack=pack, **options)

    return push
