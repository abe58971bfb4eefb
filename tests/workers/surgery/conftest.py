"""A worker's attempt at a job, in this process."""

import pytest

import tiny
from packgate.jobs import jobs
from packgate.schemas.requests import ImportRequest
from packgate_workers import packing
from packgate_workers.attempt import Attempt


@pytest.fixture
def attempt_at(registry, api, upload, import_root):
    registry.settings.import_roots.append(import_root)
    upload(tiny.jsonl(tiny.tasks(range(3), [3])), name="keys", grader="exact")
    api.put("/models/default", json={"suites": ["keys"]})

    def attempt_at(kind):
        with registry.write() as session:
            job = jobs.claim(session, jobs.submit(session, kind, "default", {}, "test"), "test", 600)
        return Attempt(registry, job.id, job.attempt)

    return attempt_at


@pytest.fixture
def imported(attempt_at):
    def imported(folder):
        request = ImportRequest(source=str(folder), decoding={"max_new_tokens": 4})
        return packing.imported(attempt_at("import"), request)

    return imported
