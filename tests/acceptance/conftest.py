"""A real `packgate serve`, with its Celery worker. Each test has a model of its own."""

import itertools

import pytest

import tiny
from sites import site

_numbers = itertools.count()


class Line:
    """One model and one suite, both of this name."""

    def __init__(self, client):
        self.client, self.name = client, f"m{next(_numbers)}"

    def upload(self, rows, **form):
        form = {"name": self.name, "grader": "exact"} | form
        return self.client.call("POST", "/suites", data=form, files={"file": tiny.jsonl(rows)})

    def gate(self, *checks, **rules):
        gate = {"checks": [{"suite": self.name} | check for check in checks], **rules}
        self.client.call("PUT", f"/models/{self.name}", {"gate": gate} if checks else {"suites": [self.name]})

    def start(self, path, **body):
        return self.client.call("POST", path, {"model": self.name, **body})

    def imported(self, folder, **body):
        body = {"source": str(folder), "decoding": {"max_new_tokens": 4}} | body
        return self.client.wait(self.start("/packs", **body)["id"])

    def surgery(self, **body):
        return self.client.wait(self.start("/surgeries", **body)["id"])

    def dataset(self, rows):
        return self.client.call(
            "POST", "/datasets", data={"name": self.name}, files={"file": tiny.jsonl(rows)}
        )

    def trained(self, method, **body):
        return self.client.wait(
            self.start("/training-jobs", method=method, **{"dataset": self.name} | body)["id"]
        )

    def regate(self, pack):
        return self.client.wait(self.client.call("POST", f"/packs/{pack}/gate")["id"])

    def report(self, job):
        assert job["status"] == "succeeded", job["error"]
        return self.client.get(f"/reports/{job['report']}")

    def production(self):
        return self.client.get("/packs/production", model=self.name)["id"]

    def follow_up(self, kind):
        jobs = self.client.get("/jobs", model=self.name)["items"]
        return self.client.wait(next(job["id"] for job in jobs if job["kind"] == kind))

    def in_production(self, folder, rows, *checks, **rules):
        self.upload(rows)
        self.gate(*checks, **rules)
        job = self.imported(folder)
        assert (job["error"], job["verdict"], job["promoted"]) == (None, "BASELINE", True)
        return job["pack"]


@pytest.fixture(scope="session")
def served(tmp_path_factory, import_root, fresh):
    settings = {"import_roots": str(import_root), "webhook_allow": "127.0.0.1", "lease_seconds": 6}
    with site(tmp_path_factory.mktemp("site"), settings | fresh(), workers=2) as served:
        yield served


@pytest.fixture
def client(served):
    return served.client


@pytest.fixture
def line(client):
    return Line(client)


@pytest.fixture
def line_on():
    return Line
