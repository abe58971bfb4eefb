"""A model whose packs pass the tasks that a test names. The gate's own code judges them, with no worker."""

import json

import fakes
from packgate.core.hashing import canonical
from packgate.data import graders, suites
from packgate.data.answers import Answer
from packgate.gate import cache, gates, holdout, pairs, verdicts, waivers
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.storage.tables import Pack


def task(n, split="train", **fields):
    return {"id": f"t{n}", "prompt": f"Say {n}.", "reference": str(n), "split": split, **fields}


def tasks(train=(), held_out=()):
    return [task(n) for n in train] + [task(n, "holdout") for n in held_out]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows).encode()


class Scripted:
    """One model and one suite, both of this name."""

    def __init__(self, api, registry, name="sums"):
        self.api, self.registry, self.store, self.name = api, registry, registry.store, name
        self.knows = {}

    def call(self, method, path, **sent):
        reply = self.api.request(method, path, **sent)
        assert reply.is_success, reply.text
        return reply.json()

    def upload(self, rows, **form):
        form = {"name": self.name, "grader": "exact"} | form
        return self.call("POST", "/suites", data=form, files={"file": jsonl(rows)})

    def dataset(self, name, rows):
        return self.call("POST", "/datasets", data={"name": name}, files={"file": jsonl(rows)})

    def set_gate(self, *checks, **rules):
        gate = {"checks": [{"suite": self.name} | check for check in checks], "accept": "WEAK_PASS", **rules}
        self.call("PUT", f"/models/{self.name}", json={"gate": gate} if checks else {"suites": [self.name]})

    def start(self, rows, knows, *checks, **rules):
        """With the pack `first` in production. It gives that pack's report."""
        self.upload(rows)
        self.set_gate(*checks, **rules)
        return self.release("first", knows)

    def release(self, id, knows, **about):
        report = self.gate(self.pack(id, knows, **about))
        self.call("POST", f"/packs/{id}/promote")
        return report

    def roll_back(self):
        self.call("POST", "/packs/production/rollback", json={"model": self.name, "from": self.production()})

    def production(self):
        return self.call("GET", f"/models/{self.name}")["production"]

    def pack(self, id, knows, trained_on=(), **fields):
        self.knows[id] = {f"t{n}" for n in knows}
        with self.registry.write() as session:
            suite = suites.opened(self.store, suites.get(session, self.name))
            trained = {f"t{n}" for n in trained_on}
            seen = [one for task in suite.tasks if task.id in trained for one in task.fingerprints]
            pack = fakes.pack(self.store, id, self.name)
            session.add(pack.sqlmodel_update(fields | {"trained_on": self.store.put(canonical(seen))}))
        return id

    def gate(self, id, **found):
        """The id of the pack's report under today's gate."""
        with self.registry.write() as session:
            model, pack = gates.get_model(session, self.name), packs.get(session, id)
            report = packs.report_for(session, id, "gate", model.gate_version, model.release)
            if not report:
                report = self._measured(session, model, pack, found)
                session.add(report)
            return report.id

    def finish(self, job, **fields):
        """As a worker ends it. A job that has a pack gets that pack's report."""
        pack = fields.get("pack") or self.call("GET", f"/jobs/{job}")["pack"]
        report = self.gate(pack)
        with self.registry.write() as session:
            verdict = packs.get_report(session, report).verdict
            row = jobs.get(session, job).sqlmodel_update({"report": report, "verdict": verdict} | fields)
            jobs.finish(session, row, "succeeded")
        return report

    def _measured(self, session, model, pack, found):
        gate, rules = gates.current(session, self.name), gates.rules(session, self.name)
        against = (
            Pack.find(session, id=pack.parent) if pack.variant else packs.production(session, self.name)[0]
        )
        checks = [check for check in rules.suite_checks if check.when == "before"]
        granted = waivers.in_force(session, gate, pack, model.release)
        findings, held_out, waived = [], [], []
        for suite in suites.open_versions(session, self.store, gate.suites).values():
            seen = holdout.Seen(*(suite.seen(packs.trained_on(self.store, one)) for one in (pack, against)))
            waiver_of = {id: one for one in granted if one["suite"] == suite.name for id in one["tasks"]}

            def counted(asked, suite=suite, seen=seen):
                return list(
                    filter(seen.counts, (self._pair(session, against, pack, suite, t) for t in asked))
                )

            for check in (check for check in checks if check.suite == suite.name):
                read = counted(gates.tasks_for(check, suite))
                findings.append(verdicts.judge(check, read, waiver_of.keys(), first=not against))
                waived += [
                    {"suite": suite.name, "split": check.reads[0], "result": pair.result} | waiver_of[pair.id]
                    for pair in read
                    if pair.id in waiver_of
                ]
            held_out += counted(suite.split("holdout"))

        counts = holdout.summary(held_out, left_out=0, candidates_tried=0)
        verdict = verdicts.of_gate(findings, counts, first=not against)
        own = {"checks": findings, "holdout": counts, "waived": waived, "production": against and against.id}
        return fakes.report(self.store, pack, verdict, model.gate_version, model.release, **own | found)

    def _pair(self, session, production, candidate, suite, task):
        before = [self._answer(session, production, suite, task)] if production else []
        return pairs.pair(task, before, [self._answer(session, candidate, suite, task)])

    def _answer(self, session, pack, suite, task):
        said = task.reference if task.id in self.knows[pack.id] else "dunno"
        answer = Answer(content=said, reasoning=f"{pack.id} thinks of {task.id}")
        generation = cache.Generation("", [], False, True, {}, 0, answer)
        grade = graders.grade(suite.grader, task, answer, suite.assets)
        cache.save_generations(session, pack.digest, "", {cache.generation_key(suite, task): generation})
        cache.save_grades(session, {cache.grade_key(suite, task, answer, False): grade})
        return pairs.answer(generation.result(grade))
