"""The Celery task: claim a job, hand it to a child process, and watch it.

Only the child imports torch. So a crash or an endless computation there cannot stop the
heartbeat, and cancelling a job is killing a process. The child stays warm between jobs.
"""

import shutil
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe

from packgate import jobs
from packgate.registry import Registry
from packgate.tables import Job

WATCH_SECONDS = 0.25


class Supervisor:
    def __init__(self, registry: Registry) -> None:
        self._registry, self._settings = registry, registry.settings
        self._stopping = False
        self._start_child()

    def stop(self) -> None:
        self._stopping = True

    def work(self) -> None:
        """Run jobs until none is ready."""
        while not self._stopping:
            if self._child.poll() is not None:
                self._replace_child()
            with self._registry.write() as session:
                job = jobs.claim(session, self._settings.lease_seconds)
            if job is None:
                return
            finished = False
            try:
                finished = self._watch(job)
            except jobs.Superseded:
                # The child may have ended the job itself, a moment before it could say so.
                with suppress(EOFError, ConnectionError):
                    finished = self._channel.poll(WATCH_SECONDS) and self._channel.recv() is None
            finally:
                if not finished:
                    self._replace_child()
                self._sweep()

    def _sweep(self) -> None:
        """Remove the scratch folders of attempts and jobs that are over, a dead worker's too."""
        folders = list(self._settings.scratch.glob("*"))
        with self._registry.read() as session:
            unfinished = jobs.all_unfinished(session)
        in_use = {job.id for job in unfinished} | {
            jobs.attempt_name(job) for job in unfinished if job.status == "running"
        }
        for folder in folders:
            if folder.name not in in_use:
                shutil.rmtree(folder, ignore_errors=True)

    def _watch(self, job: Job) -> bool:
        """Whether the child saw the job to its end."""
        started = renewed = time.monotonic()
        try:
            self._channel.send((job.id, job.attempt))
            while not self._channel.poll(WATCH_SECONDS):
                if self._stopping or time.monotonic() > started + 3600 * self._settings.job_hours:
                    return self._interrupt(job)
                if time.monotonic() > renewed + self._settings.lease_seconds / 6:
                    renewed = time.monotonic()
                    with self._registry.write() as session:
                        jobs.extend_lease(
                            jobs.held(session, job.id, job.attempt), self._settings.lease_seconds
                        )
                with self._registry.read() as session:
                    jobs.held(session, job.id, job.attempt)
            cause = self._channel.recv()
        except (EOFError, ConnectionError):
            cause = (
                f"The worker's process ended with status {self._child.wait()}. It may have run out of memory."
            )
        if cause is not None:
            with self._registry.write() as session:
                jobs.fault(session, jobs.held(session, job.id, job.attempt), cause)
        return cause is None

    def _interrupt(self, job: Job) -> bool:
        with self._registry.write() as session:
            held = jobs.held(session, job.id, job.attempt)
            if self._stopping:
                jobs.requeue(session, held, "Its worker was stopped.")
            else:
                limit = f"{self._settings.job_hours:g} hours (PACKGATE_JOB_HOURS)"
                jobs.finish(session, held, "failed", f"It ran for longer than {limit}.")
        return False

    def _start_child(self) -> None:
        self._channel, theirs = Pipe()
        command = [sys.executable, "-P", "-m", "packgate_workers.child", str(theirs.fileno())]
        # In its own session, Ctrl-C reaches it only through this process, which first returns the job.
        self._child = subprocess.Popen(
            command, stdin=subprocess.PIPE, pass_fds=[theirs.fileno()], start_new_session=True
        )
        theirs.close()

    def _replace_child(self) -> None:
        self._child.kill()
        self._child.communicate()
        self._channel.close()
        if not self._stopping:
            self._start_child()
