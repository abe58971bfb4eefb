"""An API process's background threads: they wake workers, take jobs from dead ones, and send webhooks."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import structlog

from packgate.jobs import broker, jobs, workers
from packgate.maintenance import gc
from packgate.server import webhooks
from packgate.storage.registry import Registry

PAUSE_SECONDS = 0.05
REPUBLISH_SECONDS = 1

log = structlog.get_logger(__name__)


class Dispatcher:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._celery = broker.connect(registry.settings)
        self._published: tuple[str, int] | None = None
        self._published_at = 0.0
        self._senders: dict[str, threading.Thread] = {}
        self._stop = threading.Event()
        self._alarms: dict[str, threading.Event] = {}
        self.working: dict[str, bool] = {}  # how each duty ended last

    @contextmanager
    def running(self) -> Iterator[None]:
        """Each duty has its own thread, so that a part that is down holds up only its own."""
        duties = {
            "leases": (self._reclaim, 1),
            "wake-ups": (self._wake, 0.5),
            "webhooks": (self._send_webhooks, 0.5),
            "broker": (self._reach_broker, 2),
            "store": (lambda: gc.claim_store(self._registry), 5),
        }
        # What this process writes is seen to at once. What others write waits for the next look.
        self._alarms = {name: threading.Event() for name in duties}
        self._registry.on_write = [self._alarms["wake-ups"], self._alarms["webhooks"]]
        threads = [
            threading.Thread(target=self._repeat, args=[name, *duty], name=name, daemon=True)
            for name, duty in duties.items()
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            for signal in (self._stop, *self._alarms.values()):
                signal.set()
            for thread in [*threads, *self._senders.values()]:
                thread.join(1)
            self._celery.close()

    def _repeat(self, name: str, duty: Callable[[], object], seconds: float) -> None:
        while not self._stop.wait(PAUSE_SECONDS):
            self._alarms[name].clear()
            try:
                duty()
                self.working[name] = True
            except Exception:
                if self.working.get(name, True):
                    log.exception("A duty failed, and is tried again until it works.", duty=name)
                self.working[name] = False
            self._alarms[name].wait(seconds if self.working[name] else 1)

    def _reclaim(self) -> None:
        with self._registry.read() as session:
            if not jobs.expired(session):
                return
        with self._registry.write() as session:
            for job in jobs.expired(session):
                jobs.fault(session, job, "Its worker stopped answering.")

    def _reach_broker(self) -> None:
        if self._registry.settings.broker_url:
            with self._celery.connection_for_write() as connection:
                connection.connect()

    def _wake(self) -> None:
        """Only while a worker is free, so that messages do not pile up behind a long job."""
        with self._registry.read() as session:
            if not (job := jobs.next_to_run(session)) or not workers.any_free(session):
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
            (sender := threading.Thread(target=self._send, args=[id], daemon=True)).start()
            self._senders = self._senders | {id: sender}

    def _send(self, webhook: str) -> None:
        try:
            webhooks.deliver_due(self._registry, webhook)
        except Exception:
            log.exception("A delivery broke off, and will be repeated.", webhook=webhook)
