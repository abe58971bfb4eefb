"""The real pipeline, with only packing and measuring stood in for."""

from types import SimpleNamespace

import pytest

import fakes
from packgate.checks.anchors import Anchors
from packgate.core.errors import Invalid
from packgate.core.hashing import digest
from packgate.gate import waivers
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
        """A pack that fails does so by losing the task t1, unless that is waived."""
        if planned.verdict is None:
            raise Invalid("The judge refuses its key.")
        with registry.read() as session:
            is_waived = waivers.in_force(session, trial.gate, trial.candidate, trial.release)
        verdict = "SHIP" if is_waived else planned.verdict
        pairs = fakes.pairs(kept=1, lost=int(verdict == "FAIL"))
        checks = [Anchors(type="anchors", suite="sums").judge(pairs, first=False)]
        when = (trial.gate.version, trial.release)
        return fakes.report(registry.store, trial.candidate, verdict, *when, trial.kind, checks=checks)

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


@pytest.fixture
def attach(api, registry, claim, finish):
    """Pushes a GGUF file as the pack's variant `q4`, and runs that job."""

    def attach(pack, content, verdict="SHIP", **options):
        source = {"name": "model.gguf", "files": {"model.gguf": registry.store.put(content)}}
        reply = api.post(f"/packs/{pack}/variants", json={"name": "q4", "source": source, **options})
        return finish(claim(reply.json()["id"]), verdict)

    return attach
