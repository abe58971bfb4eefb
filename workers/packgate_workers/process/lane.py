"""One child process, and the watch over the job that it runs.

Only the child imports torch. So a crash or an endless computation there cannot stop the
heartbeat, and cancelling a job is killing a process. The child stays warm between jobs.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import suppress
from multiprocessing import Pipe

import structlog
from sqlalchemy.exc import DBAPIError

from packgate.jobs import jobs
from packgate.storage.registry import Registry
from packgate.storage.tables import Job
from packgate_workers.engine import ENVIRONMENT

WATCH_SECONDS = 0.25
LEAST_HOURS_TO_GATE = 1

log = structlog.get_logger(__name__)


class Lane:
    def __init__(self, registry: Registry, worker: str, stopping: threading.Event) -> None:
        self._registry, self._settings = registry, registry.settings
        self._worker, self._stopping = worker, stopping
        self._kills: Counter[str] = Counter()
        self._start_child()

    def run(self, job: Job) -> str | None:
        """The cause, if the attempt ended in a fault."""
        if self._child.poll() is not None:
            self._replace_child()
        cause, finished = None, False
        try:
            cause = self._watch(job)
            finished = cause is None
        except jobs.Superseded:
            # The child may have ended the job itself, a moment before it could say so.
            with suppress(EOFError, ConnectionError):
                finished = self._channel.poll(WATCH_SECONDS) and self._channel.recv() is None
        finally:
            if not finished:
                self._replace_child()
        return cause

    def close(self) -> None:
        self._child.kill()
        self._child.communicate()
        self._channel.close()

    def _watch(self, job: Job) -> str | None:
        started = renewed = time.monotonic()
        try:
            self._channel.send((job.id, job.attempt, self._kills[job.id]))
            while not self._channel.poll(WATCH_SECONDS):
                if self._stopping.is_set() or time.monotonic() > started + 3600 * self._hours_for(job):
                    self._interrupt(job)
                    raise jobs.Superseded
                try:
                    if time.monotonic() > renewed + self._settings.lease_seconds / 6:
                        with self._registry.write() as session:
                            held = jobs.held(session, job.id, job.attempt)
                            jobs.extend_lease(held, self._settings.lease_seconds)
                        renewed = time.monotonic()
                    with self._registry.read() as session:
                        jobs.held(session, job.id, job.attempt)
                except DBAPIError as error:
                    log.warning(
                        "The database failed, and the job goes on.", job=job.id, error=str(error.orig)
                    )
            cause: str | None = self._channel.recv()
        except (EOFError, ConnectionError):
            # The kernel answers a lack of memory with SIGKILL, so the next attempt here asks for less.
            status = self._child.wait()
            if status == -signal.SIGKILL:
                self._kills[job.id] += 1
            return f"The worker's process ended with status {status}. It may have run out of memory."
        return cause

    def _hours_for(self, job: Job) -> float:
        """Training stops by itself at the limit, and then needs time for the merge and the gate."""
        hours = self._settings.job_hours
        return hours + max(hours, LEAST_HOURS_TO_GATE) if job.kind in ("surgery", "training") else hours

    def _interrupt(self, job: Job) -> None:
        with self._registry.write() as session:
            held = jobs.held(session, job.id, job.attempt)
            if self._stopping.is_set():
                jobs.requeue(session, held, "Its worker was stopped.")
            else:
                limit = f"{self._hours_for(job):g} hours (PACKGATE_JOB_HOURS)"
                jobs.finish(session, held, "failed", f"It ran for longer than {limit}.")

    def _start_child(self) -> None:
        self._channel, theirs = Pipe()
        command = [
            sys.executable,
            "-P",
            "-m",
            "packgate_workers.process.child",
            str(theirs.fileno()),
            self._worker,
        ]
        # In its own session, Ctrl-C reaches it only through this process, which first returns the job.
        self._child = subprocess.Popen(
            command,
            env=ENVIRONMENT | os.environ,
            stdin=subprocess.PIPE,
            pass_fds=[theirs.fileno()],
            start_new_session=True,
        )
        theirs.close()

    def _replace_child(self) -> None:
        self._child.kill()
        if not self._stopping.is_set():
            self.close()
            self._start_child()
