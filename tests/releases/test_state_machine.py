"""The API and the real pipeline, with only packing and measuring stood in for, against a simple model."""

import itertools
from dataclasses import dataclass
from types import SimpleNamespace

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import fakes
from packgate.jobs import jobs
from packgate.maintenance import gc, verify
from packgate_workers import packing
from packgate_workers.evaluation import reporting
from packgate_workers.process import child

ANY = st.integers(0, 30)
VERDICTS = st.sampled_from(["SHIP", "SHIP", "SHIP", "FAIL"])


@dataclass
class Running:
    id: str
    pack: str
    promote: bool
    release: int
    has_pack: bool


class Simple:
    def __init__(self):
        self.gate, self.history, self.reports = 1, [], {}
        self.packs, self.pinned, self.gone, self.rolled_back = [], set(), set(), set()

    @property
    def production(self):
        return self.history[-1] if self.history else None

    def key(self, pack):
        return pack, self.gate, len(self.history)

    def promote(self, pack):
        if may := self.reports.get(self.key(pack)) == "SHIP" and pack not in {self.production, *self.gone}:
            self.history.append(pack)
            self.rolled_back.discard(pack)
        return may

    def roll_back(self, leave, to):
        earlier = [pack for pack in self.history if pack != self.production]
        to = to or next((pack for pack in reversed(earlier) if pack not in self.rolled_back), None)
        if may := leave == self.production and to in earlier and to not in self.gone:
            self.history.append(to)
            self.rolled_back = self.rolled_back - {to} | {leave}
        return may

    def collect(self, keep, running):
        first = min([len(self.history) - keep + 1, *(job.release or len(self.history) for job in running)])
        waiting = {pack for pack in self.packs if self.reports.get(self.key(pack)) == "SHIP"}
        in_use = {job.pack for job in running if job.has_pack}
        self.gone |= set(self.packs) - {*self.history[max(0, first - 1) :], *self.pinned, *waiting, *in_use}


def test_any_order_of_requests_agrees_with_a_simple_model(api, registry, upload, monkeypatch):
    upload()
    numbers, next_job = itertools.count(), SimpleNamespace()

    def imported(attempt, _):
        with attempt.write() as (session, job):
            session.add(pack := fakes.pack(registry.store, next_job.pack, job.model))
            session.flush()
            job.pack = pack.id
        return pack

    def report(_, trial):
        return fakes.report(
            registry.store, trial.candidate, next_job.verdict, trial.gate.version, trial.release
        )

    monkeypatch.setattr(packing, "imported", imported)
    monkeypatch.setattr(reporting, "report", report)

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.simple, self.running = f"m{next(numbers)}", Simple(), []
            api.put(f"/models/{self.name}", json={"suites": ["sums"]})

        def teardown(self):
            for job in self.running:
                api.post(f"/jobs/{job.id}/cancel")

        def pick(self, index):
            return self.simple.packs[-1 - index % len(self.simple.packs)]

        def claim(self, reply, pack, promote, has_pack):
            with registry.write() as session:
                job = jobs.claim(session, jobs.get(session, reply.json()["id"]), "worker", 30)
            self.running.append(Running(job.id, pack, promote, len(self.simple.history), has_pack))

        @rule(promote=st.booleans())
        def submit(self, promote):
            reply = api.post("/packs", json={"model": self.name, "source": "some/model", "promote": promote})
            self.claim(reply, f"p{next(numbers)}", promote, False)

        @rule(promote=st.booleans(), verdict=VERDICTS)
        def submit_and_finish(self, promote, verdict):
            self.submit(promote)
            self.finish(-1, verdict)

        @precondition(lambda self: self.simple.packs)
        @rule(index=ANY)
        def gate(self, index):
            reply = api.post(f"/packs/{(pack := self.pick(index))}/gate")
            assert reply.status_code == (409 if pack in self.simple.gone else 202)
            if reply.is_success:
                self.claim(reply, pack, False, True)

        @precondition(lambda self: self.running)
        @rule(index=ANY, verdict=VERDICTS)
        def finish(self, index, verdict):
            job, simple = self.running.pop(index % len(self.running)), self.simple
            next_job.pack, next_job.verdict = job.pack, verdict
            child.run_job(registry, job.id, 1, 0)
            simple.packs += [] if job.has_pack else [job.pack]
            verdict = simple.reports.setdefault(simple.key(job.pack), verdict)
            promoted = job.promote and job.release == len(simple.history) and simple.promote(job.pack)
            found = api.get(f"/jobs/{job.id}").json()
            assert (found["status"], found["verdict"], found["promoted"]) == ("succeeded", verdict, promoted)

        @precondition(lambda self: self.simple.packs)
        @rule(index=ANY)
        def promote(self, index):
            status = api.post(f"/packs/{(pack := self.pick(index))}/promote").status_code
            assert status == (200 if self.simple.promote(pack) else 409)

        @precondition(lambda self: self.simple.history)
        @rule(leave=st.none() | st.none() | ANY, to=st.none() | ANY)
        def roll_back(self, leave, to):
            leave = self.simple.production if leave is None else self.pick(leave)
            body = {"model": self.name, "from": leave, "to": None if to is None else self.pick(to)}
            status = api.post("/packs/production/rollback", json=body).status_code
            assert status == (200 if self.simple.roll_back(leave, body["to"]) else 409)
            for recheck in api.get("/jobs?status=queued").json()["items"]:
                api.post(f"/jobs/{recheck['id']}/cancel")

        @rule()
        def change_gate(self):
            self.simple.gate += 1
            check = {"type": "anchors", "suite": "sums", "min_rate": 1 / self.simple.gate}
            api.put(f"/models/{self.name}", json={"gate": {"checks": [check]}})

        @precondition(lambda self: self.simple.packs)
        @rule(index=ANY)
        def toggle_pin(self, index):
            method = "DELETE" if (pack := self.pick(index)) in self.simple.pinned else "PUT"
            assert api.request(method, f"/packs/{pack}/pin").is_success == (pack not in self.simple.gone)
            self.simple.pinned ^= {pack} - self.simple.gone

        @precondition(lambda self: self.simple.packs)
        @rule(keep=st.integers(1, 3), dry_run=st.booleans())
        def collect(self, keep, dry_run):
            gc.collect(registry, keep, dry_run=dry_run)
            if not dry_run:
                self.simple.collect(keep, self.running)
            for pack in api.get("/packs", params={"model": self.name}).json()["items"]:
                is_stored = registry.store.stat(pack["files"][1]["sha256"]) is not None
                assert is_stored == (pack["collected_at"] is None) == (pack["id"] not in self.simple.gone)

        @invariant()
        def the_alias_and_its_history_agree(self):
            found = api.get("/releases", params={"model": self.name}).json()["items"]
            assert [release["pack"] for release in reversed(found)] == self.simple.history
            assert api.get(f"/packs/production?model={self.name}").json().get("id") == self.simple.production

    run_state_machine_as_test(Machine, settings=settings(max_examples=12, stateful_step_count=40))
    assert verify.problems(registry) == []
