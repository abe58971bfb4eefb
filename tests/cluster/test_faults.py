"""Kill API processes, workers, Redis and PostgreSQL at random, while clients go on."""

import itertools
import json
import random
import re
import subprocess
import threading
import time
import uuid
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest
from sqlmodel import select

import tiny
from packgate.core.settings import Settings
from packgate.server.local import environment
from packgate.storage.registry import Registry
from packgate.storage.tables import Event, Job, Progress, Release
from parts import Process, free_port
from receiver import eventually, receiver
from sites import PACKGATE

MODELS = ("one", "two")
SECONDS_BETWEEN_KILLS = 2.5


class Users:
    def __init__(self, urls, token):
        self.urls, self.http = (
            urls,
            httpx.Client(headers={"Authorization": f"Bearer {token}"}, trust_env=False),
        )
        self.done = threading.Event()
        self.accepted, self.bad, self.moves, self.reads = set(), set(), set(), set()
        self.answered = dict.fromkeys(MODELS, 0)  # the highest release that any answer has shown
        self._digests = itertools.count(5)

    def ask(self, method, path, **options):
        """Until some API process answers. A repeated POST must act once."""
        key = {"Idempotency-Key": uuid.uuid4().hex}
        for url in itertools.islice(itertools.cycle(random.sample(self.urls, 2)), 1200):
            with suppress(httpx.TransportError):
                reply = self.http.request(method, url + path, headers=key, timeout=60, **options)
                if reply.status_code != 503:
                    assert reply.status_code < 500, reply.text
                    return reply
            time.sleep(0.1)
        raise AssertionError("no API process came back")

    def finish(self, path, **body):
        if (reply := self.ask("POST", path, json=body)).status_code != 202:
            return None
        self.accepted.add(id := reply.json()["id"])
        while not (job := self.ask("GET", f"/jobs/{id}").json())["finished_at"]:
            time.sleep(0.3)
        return job

    def imported(self, model, folder, promote=True):
        decoding = {"max_new_tokens": next(self._digests)}  # so that each is a new pack
        return self.finish("/packs", model=model, source=str(folder), decoding=decoding, promote=promote)

    def move(self, path, **body):
        if (reply := self.ask("POST", path, json=body)).is_success:
            self.moves.add(move := tuple(reply.json()[name] for name in ("model", "number", "pack")))
            self.answered[move[0]] = max(self.answered[move[0]], move[1])

    def read(self, model):
        known = self.answered[model]
        pack = self.ask("GET", f"/packs/production?model={model}").json()
        assert pack["release"] >= known, "an older release was served after a newer one"
        self.answered[model] = max(self.answered[model], pack["release"])
        self.reads.add((model, pack["release"], pack["id"]))
        return pack["id"]

    def reader(self, rng):
        while not self.done.wait(0.05):
            self.read(rng.choice(MODELS))

    def writer(self, rng, good, bad):
        while not self.done.wait(0.2):
            model, act = (
                rng.choice(MODELS),
                rng.choice(["import", "import", "bad", "by hand", "surgery", "back"]),
            )
            if act == "back":
                self.move("/packs/production/rollback", model=model, **{"from": self.read(model)})
            elif act == "surgery":
                recipe = {"seed": rng.randrange(1000), "min_steps": 60, "checkpoint_steps": 20}
                self.finish("/surgeries", model=model, recipe=recipe)
            elif pack := self.imported(model, bad if act == "bad" else good, act != "by hand")["pack"]:
                self.bad |= {pack} if act == "bad" else set()
                self.move(f"/packs/{pack}/promote")


@pytest.mark.timeout(0)
def test_kills_lose_no_job_and_no_event_and_never_serve_an_ungated_pack(
    request, parts, fresh, knowing, import_root, tmp_path
):
    settings = fresh() | {"import_roots": str(import_root), "webhook_allow": "127.0.0.1", "lease_seconds": 6}
    good, bad, ports, rng = (
        knowing(range(19)),
        knowing(range(3)),
        [free_port(), free_port()],
        random.Random(0),
    )
    with ExitStack() as stack:

        def started(name, *arguments):
            (home := tmp_path / name).mkdir()
            process = Process(
                [*PACKGATE, *arguments], home, env=environment(home, **settings, log_level="info")
            )
            stack.callback(process.kill)
            return process

        apis = [started(f"api{port}", "serve", "--no-worker", "--port", port) for port in ports]
        workers = [started(f"worker{number}", "worker") for number in range(2)]
        victims = {
            "api": apis,
            "worker": workers,
            "redis": [parts["broker_url"]],
            "postgres": [parts["database_url"]],
        }
        token = eventually(lambda: "".join(path.read_text() for path in tmp_path.glob("*/admin.token")))
        users = Users([f"http://127.0.0.1:{port}" for port in ports], token)
        stack.enter_context(users.http)
        hook, received = stack.enter_context(receiver())
        users.ask("POST", "/webhooks", json={"url": hook})
        tasks = {"file": tiny.jsonl(tiny.tasks(range(22)))}
        users.ask("POST", "/suites", data={"name": "s", "grader": "exact"}, files=tasks)
        for model in MODELS:
            users.ask("PUT", f"/models/{model}", json={"suites": ["s"]})
            assert users.imported(model, good)["promoted"]

        def revive():
            for process in itertools.chain(*victims.values()):
                process.keep_up()

        kills = Counter()
        with ThreadPoolExecutor() as pool:
            running = [pool.submit(users.reader, random.Random(seed)) for seed in range(2)]
            running += [pool.submit(users.writer, random.Random(seed), good, bad) for seed in range(3)]
            try:
                kinds = ["api", "worker", "redis", "postgres", "api", "redis"]
                while kills.total() < request.config.getoption("kills"):
                    for kind in rng.sample(kinds, len(kinds)):
                        time.sleep(rng.uniform(0, 2 * SECONDS_BETWEEN_KILLS))
                        revive()
                        rng.choice(victims[kind]).kill()
                        kills[kind] += 1
                        time.sleep(rng.uniform(0, 0.5))
                        revive()
            finally:
                users.done.set()
                eventually(lambda: revive() or all(one.done() for one in running), 300)
            for one in running:
                one.result()

        # The workers must still be listening, though Redis has restarted under them.
        assert users.imported("one", good)["status"] == "succeeded"
        registry = Registry(Settings(home=tmp_path / "check", **settings))
        stack.callback(registry.engine.dispose)

        def rows(table):
            with registry.read() as session:
                return session.exec(select(table)).all()

        eventually(lambda: all(job.finished_at for job in rows(Job)), 120)
        eventually(
            lambda: {one.id for one in rows(Event)} == {sent["webhook-id"] for _, sent in received}, 90
        )

        jobs = rows(Job)
        assert {job.id for job in jobs if job.kind != "recheck"} == users.accepted
        endings = Counter(
            row.job for row in rows(Progress) if row.data["status"] not in ("queued", "running")
        )
        assert endings == {job.id: 1 for job in jobs}
        assert [
            job.error for job in jobs if job.error and not re.search("3 attempts|nothing to fix", job.error)
        ] == []
        assert not [job for job in jobs if job.status == "failed" and job.verdict]
        releases = {(release.model, release.number, release.pack) for release in rows(Release)}
        assert users.reads | users.moves <= releases
        assert not users.bad & {pack for *_, pack in releases}
        verify = subprocess.run([*PACKGATE, "verify"], env=environment(tmp_path / "check", **settings))
        assert verify.returncode == 0

        lines = [line for log in tmp_path.glob("*/log") for line in log.read_text().splitlines()]
        assert not [line for line in lines if token in line]
        assert users.accepted <= {json.loads(line).get("job") for line in lines if line.endswith("}")}
        outcomes, again = Counter(job.status for job in jobs), sum(job.attempt > 1 for job in jobs)
        print(f"\nKills: {dict(kills)}. Jobs: {dict(outcomes)}, {again} taken up again.")
        print(f"Releases: {len(releases)}. Events: {len(rows(Event))}, in {len(received)} deliveries.")
