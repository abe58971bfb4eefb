"""The API process's background thread: it wakes workers, takes jobs from dead ones, and sends webhooks."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from packgate import broker, jobs, webhooks
from packgate.registry import Registry

TICK_SECONDS = 0.1
REPUBLISH_SECONDS = 10

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._celery = broker.connect(registry.settings)
        self._published: tuple[str, int] | None = None
        self._published_at = 0.0
        self._senders: dict[str, threading.Thread] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._loop, args=[stop], name="dispatcher", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
            self._celery.close()

    def _loop(self, stop: threading.Event) -> None:
        while not stop.wait(TICK_SECONDS):
            for duty in (self._reclaim, self._send_webhooks, self._wake):
                try:
                    duty()
                except Exception:
                    log.exception("The dispatcher failed, and will try again.")
                    stop.wait(1)

    def _reclaim(self) -> None:
        with self._registry.read() as session:
            if not jobs.expired(session):
                return
        with self._registry.write() as session:
            for job in jobs.expired(session):
                jobs.fault(session, job, "Its worker stopped answering.")

    def _wake(self) -> None:
        with self._registry.read() as session:
            job = jobs.next_to_run(session)
        overdue = time.monotonic() > self._published_at + REPUBLISH_SECONDS
        if job and ((job.id, job.attempt) != self._published or overdue):
            self._celery.send_task(broker.WAKE)
            self._published, self._published_at = (job.id, job.attempt), time.monotonic()

    def _send_webhooks(self) -> None:
        """One thread per receiver, so that a slow one delays no other."""
        with self._registry.read() as session:
            due = webhooks.with_due_deliveries(session)
        self._senders = {id: thread for id, thread in self._senders.items() if thread.is_alive()}
        for id in set(due) - self._senders.keys():
            self._senders[id] = threading.Thread(
                target=webhooks.deliver_due, args=[self._registry, id], daemon=True
            )
            self._senders[id].start()
