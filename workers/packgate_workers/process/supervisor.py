"""A worker: it claims jobs when Celery wakes it, and runs short ones beside a long one."""

import os
import shutil
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from datetime import timedelta

import structlog
from sqlmodel import Session

from packgate.core import duties
from packgate.core.duties import Duty
from packgate.jobs import jobs, workers
from packgate.storage.registry import Registry
from packgate.storage.tables import Job, Worker, now
from packgate_workers.process.lane import Lane

# A short job is left this long for a worker that is free.
SHORT_WAIT = timedelta(seconds=2)


class Supervisor:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._settings = registry, registry.settings
        self._own = Worker(host=socket.gethostname(), pid=os.getpid())
        self._stopping = threading.Event()
        self._in_long_job = False
        self._failed_aside: set[str] = set()
        structlog.contextvars.bind_contextvars(worker=self._own.id)
        self._beat()
        self._lane = Lane(registry, self._own.id, self._stopping)

    @contextmanager
    def running(self) -> Iterator[None]:
        beating = Duty("heartbeat", self._beat, self._settings.lease_seconds / 3)
        working_aside = Duty("short jobs", self._work_aside, 0.5)
        try:
            with duties.running([beating, working_aside], self._stopping, wait_seconds=None):
                yield
        finally:
            self._lane.close()
            with self._registry.write() as session:
                workers.leave(session, self._own.id)

    def stop(self) -> None:
        self._stopping.set()

    def work(self) -> None:
        """Run jobs until none is ready."""
        while job := self._claim(jobs.next_to_run):
            self._in_long_job = job.kind not in jobs.SHORT
            try:
                if cause := self._lane.run(job):
                    self._return(job, jobs.fault, cause)
            finally:
                self._in_long_job = False
                self._sweep()

    def _work_aside(self) -> None:
        """In a second child, which ends when they do. It may not fit, so its faults are not the job's."""

        def overdue(session: Session) -> Job | None:
            job = jobs.next_short(session, but=self._failed_aside) if self._in_long_job else None
            return job if job and job.created_at < now() - SHORT_WAIT else None

        job = self._claim(overdue) if self._in_long_job else None
        if job:
            with closing(Lane(self._registry, self._own.id, self._stopping)) as lane:
                while job:
                    if cause := lane.run(job):
                        self._failed_aside.add(job.id)
                        self._return(job, jobs.requeue, f"It failed beside another job, and waits. {cause}")
                    job = self._claim(overdue)

    def _claim(self, choose: Callable[[Session], Job | None]) -> Job | None:
        with self._registry.read() as session:
            if self._stopping.is_set() or not choose(session):
                return None
        with self._registry.write() as session:
            return jobs.claim(session, choose(session), self._own.id, self._settings.lease_seconds)

    def _return(self, job: Job, how: Callable[[Session, Job, str], None], cause: str) -> None:
        # First, as the database may lie on the disk that the attempt filled.
        shutil.rmtree(self._settings.scratch / jobs.attempt_name(job), ignore_errors=True)
        with suppress(jobs.Superseded), self._registry.write() as session:
            how(session, jobs.held(session, job.id, job.attempt), cause)

    def _sweep(self) -> None:
        """Remove the scratch folders and checkpoints of attempts and jobs that are over, others' too."""
        folders, store = list(self._settings.scratch.glob("*")), self._registry.store
        with_checkpoints = store.jobs_with_checkpoints()
        with self._registry.read() as session:
            unfinished = jobs.all_unfinished(session)
        in_use = {job.id for job in unfinished} | {
            jobs.attempt_name(job) for job in unfinished if job.status == "running"
        }
        for folder in folders:
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)
        store.drop_checkpoints(with_checkpoints - in_use)

    def _beat(self) -> None:
        with self._registry.write() as session:
            self._own.device = workers.beat(session, self._own, self._settings.lease_seconds).device
