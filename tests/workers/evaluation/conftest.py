import pytest

import chats
from packgate.core.hashing import digest
from packgate.jobs import jobs
from packgate.schemas.decoding import Decoding
from packgate.schemas.requests import GateRequest
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt


@pytest.fixture
def attempt(registry, gated):
    with registry.write() as session:
        job = jobs.claim(session, jobs.submit(session, "default", GateRequest(), "test"), "worker", 600)
    attempt = Attempt(registry, job.id, 1)
    yield attempt
    attempt.release()


@pytest.fixture
def packed(attempt):
    def packed(folder, parent=None, variant=None, **decoding):
        files = attempt.store.put_folder(folder)
        decoding = Decoding(**{"max_new_tokens": 60} | decoding).model_dump()
        facts = {
            "dtype": "float32",
            "versions": {},
            "trained_on": "",
            "job": attempt.job.id,
            "parent": parent,
            "variant": variant,
        }
        return Pack(
            model="default", digest=digest([files, decoding]), files=files, decoding=decoding, **facts
        )

    return packed


@pytest.fixture
def thinker(packed, import_root):
    return lambda **decoding: packed(chats.thinker(import_root), **decoding)
