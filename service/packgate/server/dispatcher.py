"""An API process's background threads: they wake workers, take jobs from dead ones, and send webhooks."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import structlog

from packgate.core import duties
from packgate.core.duties import Duty
from packgate.jobs import audits, broker, jobs, workers
from packgate.maintenance import gc
from packgate.server import webhooks
from packgate.storage.registry import Registry

REPUBLISH_SECONDS = 1

log = structlog.get_logger(__name__)


class Dispatcher:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._celery = broker.connect(registry.settings)
        self._published: tuple[str, int] | None = None
        self._published_at = 0.0
        self._senders: dict[str, threading.Thread] = {}
        self.working: dict[str, bool] = {}  # whether the store and the broker answered last time

    @contextmanager
    def running(self) -> Iterator[None]:
        waking = Duty("wake-ups", self._wake, 0.5)
        sending = Duty("webhooks", self._send_webhooks, 0.5)
        others = [
            Duty("leases", self._reclaim, 1),
            Duty("audits", self._retry_audits, 2),
            Duty("broker", partial(self._reach, "broker", self._connect_to_broker), 2),
            Duty("store", partial(self._reach, "store", partial(gc.claim_store, self._registry)), 5),
        ]
        # What this process writes is seen to at once. What others write waits for the next look.
        self._registry.on_write = [waking.alarm, sending.alarm]
        try:
            with duties.running([waking, sending, *others], threading.Event(), wait_seconds=1):
                yield
        finally:
            for sender in self._senders.values():
                sender.join(1)
            self._celery.close()

    def _reach(self, part: str, ask: Callable[[], None]) -> None:
        try:
            ask()
        except Exception:
            self.working[part] = False
            raise
        self.working[part] = True

    def _retry_audits(self) -> None:
        with self._registry.read() as session:
            if not audits.due_again(session):
                return
        with self._registry.write() as session:
            audits.retry_due(session)

    def _reclaim(self) -> None:
        with self._registry.read() as session:
            if not jobs.expired(session):
                return
        with self._registry.write() as session:
            for job in jobs.expired(session):
                jobs.fault(session, job, "Its worker stopped answering.")

    def _connect_to_broker(self) -> None:
        if self._registry.settings.broker_url:
            with self._celery.connection_for_write() as connection:
                connection.connect()

    def _wake(self) -> None:
        """Only while a worker is free, so that messages do not pile up behind a long job."""
        with self._registry.read() as session:
            job = jobs.next_to_run(session)
            if not job or not workers.any_free(session):
                return
        overdue = time.monotonic() > self._published_at + REPUBLISH_SECONDS
        if (job.id, job.attempt) != self._published or overdue:
            self._celery.send_task(broker.WAKE)
            self._published, self._published_at = (job.id, job.attempt), time.monotonic()

    def _send_webhooks(self) -> None:
        """One thread per receiver, so that a slow one delays no other."""
        with self._registry.read() as session:
            due = webhooks.with_due_deliveries(session)
        self._senders = {id: thread for id, thread in self._senders.items() if thread.is_alive()}
        for id in set(due) - self._senders.keys():
            sender = threading.Thread(target=self._send, args=[id], daemon=True)
            sender.start()
            self._senders = self._senders | {id: sender}

    def _send(self, webhook: str) -> None:
        try:
            webhooks.deliver_due(self._registry, webhook)
        except Exception:
            log.exception("A delivery broke off, and will be repeated.", webhook=webhook)
