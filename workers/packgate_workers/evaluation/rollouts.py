"""The two jobs of `POST /rollouts`: a chunk of tasks, and the merge of all chunks into a dataset."""

import json
from dataclasses import asdict

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical
from packgate.critics import labels
from packgate.critics.labels import Rollout
from packgate.data import dataset_file, suites
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas.requests import ChunkRequest, PinnedRollouts
from packgate.storage.tables import Dataset
from packgate_workers.attempt import Attempt
from packgate_workers.evaluation import critics


def run_chunk(attempt: Attempt) -> None:
    attempt.stage("rollout")
    with attempt.read() as session:
        whole = jobs.request_of(jobs.get(session, attempt.job.parent or ""))
        assert isinstance(whole, PinnedRollouts)
        request, pinned = whole.asked, whole.pinned
        suite = suites.opened(attempt.store, suites.get(session, request.suite, pinned.suite_version))
        pack = packs.get(session, pinned.pack)
    chunk = jobs.request_of(attempt.job)
    assert isinstance(chunk, ChunkRequest)
    tasks = suite.split("train")[chunk.start : chunk.start + request.chunk_size]
    sampling = critics.Sampling(pinned.critic, pack, request.samples, request.temperature)
    found = critics.roll_out(attempt, pinned.loop, suite, tasks, sampling)
    output = attempt.store.put(canonical([[asdict(rollout) for rollout in own] for own in found]))
    with attempt.write() as (session, job):
        job.output = output
        jobs.finish(session, job, "succeeded")


def merge_chunks(attempt: Attempt) -> None:
    attempt.stage("merge")
    whole = jobs.request_of(attempt.job)
    assert isinstance(whole, PinnedRollouts)
    request, pinned = whole.asked, whole.pinned
    with attempt.read() as session:
        chunks = [chunk.output or "" for chunk in jobs.children(session, attempt.job)]
        suite = suites.opened(attempt.store, suites.get(session, request.suite, pinned.suite_version))
    found = [
        [Rollout(**rollout) for rollout in own]
        for chunk in chunks
        for own in json.loads(attempt.store.path(chunk).read_bytes())
    ]
    rows = labels.preference_rows(suite.split("train"), found, request)
    if not rows:
        raise Invalid(
            f"None of the {len(found)} tasks has both a chosen and a rejected critique. "
            "Sample more critiques, or train the critic by SFT first."
        )
    stats = dataset_file.statistics(rows) | {"tasks": len(found), "rollouts": attempt.job.request}
    name = request.name or attempt.job.id
    dataset = Dataset(name=name, digest=suites.put_tasks(attempt.store, rows), rows=len(rows), stats=stats)
    with attempt.write() as (session, job):
        session.add(dataset)
        job.dataset = dataset.digest
        jobs.finish(session, job, "succeeded")
