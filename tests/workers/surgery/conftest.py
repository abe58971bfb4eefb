"""A worker's attempt at a job, in this process."""

import pytest

import tiny
from packgate.jobs import jobs
from packgate.schemas.requests import ImportRequest
from packgate_workers import packing
from packgate_workers.attempt import Attempt


@pytest.fixture
def new_attempt(registry, api, upload, import_root):
    registry.settings.import_roots.append(import_root)
    upload(tiny.jsonl(tiny.tasks(range(3), [3])), name="keys", grader="exact")
    api.put("/models/default", json={"suites": ["keys"]})

    def new_attempt():
        with registry.write() as session:
            queued = jobs.submit(session, "default", ImportRequest(source="any/model"), "test")
            job = jobs.claim(session, queued, "test", 600)
        return Attempt(registry, job.id, job.attempt)

    return new_attempt


@pytest.fixture
def imported(new_attempt):
    def imported(folder):
        request = ImportRequest(source=str(folder), decoding={"max_new_tokens": 4})
        return packing.imported(new_attempt(), request)

    return imported
