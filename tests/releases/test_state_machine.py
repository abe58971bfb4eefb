"""The API and the pipeline, against a model that knows only what the manual promises."""

import copy
import itertools
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from packgate.maintenance import gc, verify

ANY = st.integers(0, 30)
SOMETIMES = st.none() | st.none() | ANY
VERDICTS = st.sampled_from(["SHIP", "SHIP", "SHIP", "FAIL"])


@dataclass
class Running:
    id: str
    pack: str
    promote: bool
    release: int
    parent: str | None = None
    is_import: bool = True


@dataclass
class Simple:
    gate: int = 0
    history: list = field(default_factory=list)
    reports: dict = field(default_factory=dict)
    parents: dict = field(default_factory=dict)  # of every pack
    pinned: set = field(default_factory=set)
    gone: set = field(default_factory=set)
    left: set = field(default_factory=set)  # by a rollback
    in_force: list = field(default_factory=list)  # the promotions that no rollback has undone
    undone: set = field(default_factory=set)
    variants: dict = field(default_factory=dict)  # the pack that each is of
    served: dict = field(default_factory=dict)  # by pack, its variant
    rules_since: int = 0  # the gate version after which only waivers have changed it
    waived: set = field(default_factory=set)  # packs, each with its release
    requires_a_variant: bool = False
    automatic: set = field(default_factory=set)  # keys under which a pack waits for nothing but its variant

    @property
    def production(self):
        return self.history[-1] if self.history else None

    def key(self, pack):
        return pack, self.gate, len(self.history)

    def line(self, pack):
        return [pack, *self.line(self.parents[pack])] if pack else []

    def needs_a_person(self, pack):
        """Of all that it was built on, the last that was released has been rolled back."""
        released = [one for one in self.line(pack) if one in self.history]
        return bool(released) and released[0] in self.undone

    def passes(self, pack):
        return self.reports.get(self.key(pack)) == "SHIP"

    def may_be_waived(self, pack):
        """Its last report is a rejection, under today's rules and against today's production."""
        own = [(key, verdict) for key, verdict in self.reports.items() if key[0] == pack]
        (_, gate, release), verdict = own[-1]
        return verdict == "FAIL" and gate >= self.rules_since and release == len(self.history)

    @property
    def candidate(self):
        waiting = [pack for pack in self.parents if self.passes(pack)]
        return next((pack for pack in reversed(waiting) if pack not in {self.production, *self.gone}), None)

    def passing_variant(self, pack):
        own = [variant for variant, of in self.variants.items() if of == pack]
        return next((variant for variant in reversed(own) if self.passes(variant)), None)

    def promote(self, pack):
        may = self.passes(pack) and pack not in {self.production, *self.gone}
        may = may and bool(self.passing_variant(pack) or not self.requires_a_variant)
        if may:
            self.served[pack] = self.passing_variant(pack)
            self.history.append(pack)
            self.in_force.append(pack)
            self.left.discard(pack)
            self.undone.discard(pack)
        return may

    def roll_back(self, leave, to=None):
        earlier = [pack for pack in self.history if pack != self.production]
        to = to or next((pack for pack in reversed(earlier) if pack not in self.left), None)
        may = leave == self.production and to in earlier and to not in self.gone
        if may:
            self.history.append(to)
            self.left = self.left - {to} | {leave}
            places = [at for at, pack in enumerate(self.in_force) if pack == to]
            since = places[-1] if places else -1
            self.undone = (self.undone | set(self.in_force[since:])) - {to}
            self.in_force[since:] = [to]
        return may

    def after_rollbacks(self, count):
        """The packs that production would be, were it rolled back so many times."""
        future = copy.deepcopy(self)
        future.gone = set()
        return {future.production for _ in range(count) if future.roll_back(future.production)}


def test_any_order_of_requests_agrees_with_a_simple_model(api, registry, upload, claim, finish, attach):
    upload()
    numbers = itertools.count()

    class Machine(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.name, self.simple, self.running = f"m{next(numbers)}", Simple(), []
            self.change_gate(required=False)

        def teardown(self):
            for job in self.running:
                api.post(f"/jobs/{job.id}/cancel")

        def cancel_what_follows(self):
            for job in api.get("/jobs?status=queued").json()["items"]:
                api.post(f"/jobs/{job['id']}/cancel")

        def pick(self, index):
            packs = list(self.simple.parents)
            return packs[-1 - index % len(packs)]

        @rule(promote=st.booleans(), base=SOMETIMES)
        def submit(self, promote, base):
            parent = self.pick(base) if base is not None and self.simple.parents else None
            body = {"model": self.name, "source": "some/model", "base": parent, "promote": promote}
            reply = api.post("/packs", json=body)
            assert reply.status_code == (409 if parent in self.simple.gone else 202)
            if reply.is_success:
                id = claim(reply.json()["id"])
                self.running.append(
                    Running(id, f"p{next(numbers)}", promote, len(self.simple.history), parent)
                )

        @rule(
            promote=st.sampled_from([True, True, False]), base=st.none() | st.integers(0, 2), verdict=VERDICTS
        )
        def submit_and_finish(self, promote, base, verdict):
            self.submit(promote, base)
            if self.running:
                self.finish(-1, verdict)

        @precondition(lambda self: self.simple.parents)
        @rule(index=ANY)
        def gate(self, index):
            pack = self.pick(index)
            reply = api.post(f"/packs/{pack}/gate")
            assert reply.status_code == (409 if pack in self.simple.gone else 202)
            if reply.is_success:
                id = claim(reply.json()["id"])
                self.running.append(Running(id, pack, False, len(self.simple.history), is_import=False))

        @precondition(lambda self: self.running)
        @rule(index=ANY, verdict=VERDICTS)
        def finish(self, index, verdict):
            job, simple = self.running.pop(index % len(self.running)), self.simple
            found = finish(job.id, verdict, pack=job.pack, parent=job.parent)
            if job.is_import:
                simple.parents[job.pack] = job.parent
            if (job.pack, len(simple.history)) in simple.waived:
                verdict = "SHIP"
            verdict = simple.reports.setdefault(simple.key(job.pack), verdict)
            may = job.promote and job.release == len(simple.history) and not simple.needs_a_person(job.pack)
            if may:
                simple.automatic.add(simple.key(job.pack))
            promoted = may and simple.promote(job.pack)
            assert (found["status"], found["verdict"], found["promoted"]) == ("succeeded", verdict, promoted)
            self.cancel_what_follows()

        @precondition(lambda self: self.simple.parents.keys() - self.simple.gone)
        @rule(index=st.integers(0, 2), verdict=VERDICTS)
        def attach_a_variant(self, index, verdict):
            pack, simple = self.pick(index), self.simple
            if pack in simple.gone:
                return
            found = attach(pack, f"GGUF {next(numbers)}".encode(), verdict)
            simple.variants[found["pack"]] = pack
            simple.reports[simple.key(found["pack"])] = verdict
            promoted = False
            if verdict == "SHIP" and pack == simple.production:
                simple.served[pack], promoted = found["pack"], True
            elif verdict == "SHIP" and simple.key(pack) in simple.automatic:
                promoted = simple.promote(pack)
            assert found["promoted"] == promoted

        @precondition(lambda self: self.simple.parents)
        @rule(index=ANY)
        def promote(self, index):
            pack = self.pick(index)
            assert api.post(f"/packs/{pack}/promote").status_code == (
                200 if self.simple.promote(pack) else 409
            )

        @precondition(lambda self: self.simple.history)
        @rule(leave=SOMETIMES, to=SOMETIMES)
        def roll_back(self, leave, to):
            leave = self.simple.production if leave is None else self.pick(leave)
            body = {"model": self.name, "from": leave, "to": None if to is None else self.pick(to)}
            status = api.post("/packs/production/rollback", json=body).status_code
            assert status == (200 if self.simple.roll_back(leave, body["to"]) else 409)
            self.cancel_what_follows()

        @precondition(lambda self: self.simple.parents)
        @rule(index=st.integers(0, 3))
        def waive(self, index):
            pack, simple = self.pick(index), self.simple
            reply = api.post(f"/packs/{pack}/waivers", json={"tasks": ["t1"], "reason": f"r{next(numbers)}"})
            assert reply.status_code == (
                202 if simple.may_be_waived(pack) and pack not in simple.gone else 409
            )
            if reply.is_success:
                simple.gate += 1
                simple.waived.add((pack, len(simple.history)))
                id = claim(reply.json()["id"])
                self.running.append(Running(id, pack, False, len(simple.history), is_import=False))

        @rule(required=st.sampled_from([False, False, True]))
        def change_gate(self, required):
            self.simple.gate += 1
            self.simple.requires_a_variant = required
            self.simple.rules_since, self.simple.waived = self.simple.gate, set()
            check = {"type": "anchors", "suite": "sums", "min_rate": 1 / self.simple.gate}
            gate = {"checks": [check], "variants": {"q4": {"runner": "llama", "required": required}}}
            api.put(f"/models/{self.name}", json={"gate": gate})

        @precondition(lambda self: self.simple.parents)
        @rule(index=ANY)
        def toggle_pin(self, index):
            pack = self.pick(index)
            method = "DELETE" if pack in self.simple.pinned else "PUT"
            assert api.request(method, f"/packs/{pack}/pin").is_success == (pack not in self.simple.gone)
            self.simple.pinned ^= {pack} - self.simple.gone

        @precondition(lambda self: self.simple.parents)
        @rule(index=st.integers(0, 3), dry_run=st.booleans())
        def delete(self, index, dry_run):
            """Only what was never released, and that nothing needs or may come to need."""
            pack, simple = self.pick(index), self.simple
            needed = {*simple.history, *simple.pinned, *simple.parents.values()}
            may = pack not in needed and not any(job.is_import or job.pack == pack for job in self.running)
            assert api.delete(f"/packs/{pack}", params={"dry_run": dry_run}).status_code == (
                200 if may else 409
            )
            if may and not dry_run:
                del simple.parents[pack]
                simple.gone.discard(pack)
            assert api.get(f"/packs/{pack}").is_success == (pack in simple.parents)

        @precondition(lambda self: self.simple.parents)
        @rule(keep=st.integers(1, 3), dry_run=st.booleans())
        def collect(self, keep, dry_run):
            """It is judged by what can still be done afterwards, and by what it must have freed."""
            simple = self.simple
            gc.collect(registry, keep, dry_run=dry_run)
            gone = set()
            for pack in api.get("/packs", params={"model": self.name}).json()["items"]:
                is_stored = registry.store.stat(pack["files"][1]["sha256"]) is not None
                assert is_stored == (pack["collected_at"] is None)
                gone |= set() if is_stored else {pack["id"]}
            if dry_run:
                assert gone == simple.gone
                return
            promotable = {pack for pack in simple.parents if simple.passes(pack)}
            served = {simple.production, *simple.line(simple.production)[-1:], *simple.after_rollbacks(keep)}
            named_by_jobs = {pack for job in self.running for pack in (job.pack, job.parent)}
            promised = served | promotable | simple.pinned | named_by_jobs
            assert promised.isdisjoint(gone - simple.gone)
            if not self.running:
                assert gone >= simple.parents.keys() - promised
            simple.gone = gone

        @invariant()
        def the_alias_and_its_history_agree(self):
            found = api.get("/releases", params={"model": self.name}).json()["items"]
            assert [release["pack"] for release in reversed(found)] == self.simple.history
            assert api.get(f"/packs/production?model={self.name}").json().get("id") == self.simple.production

        @invariant()
        def only_what_has_passed_is_served(self):
            def served(alias, **variant):
                return api.get(f"/packs/{alias}", params={"model": self.name, **variant}).json().get("id")

            simple = self.simple
            assert served("production", variant="q4") == simple.served.get(simple.production)
            assert served("candidate") == simple.candidate
            assert served("candidate", variant="q4") == simple.passing_variant(simple.candidate)

    run_state_machine_as_test(Machine, settings=settings(max_examples=10, stateful_step_count=40))
    assert verify.problems(registry) == []
