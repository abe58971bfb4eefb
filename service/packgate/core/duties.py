"""Work that a process repeats in the background."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import structlog

# However often its alarm rings, a duty rests this long between two runs.
REST_SECONDS = 0.05
RETRY_SECONDS = 1

log = structlog.get_logger(__name__)


@dataclass
class Duty:
    name: str
    work: Callable[[], object]
    every_seconds: float
    alarm: threading.Event = field(default_factory=threading.Event)  # makes it run now
    failing: bool | None = None  # None until it has run

    def repeat(self, stop: threading.Event) -> None:
        while not stop.wait(REST_SECONDS):
            self.alarm.clear()
            self._run_once()
            pause = min(RETRY_SECONDS, self.every_seconds) if self.failing else self.every_seconds
            if not stop.is_set():
                self.alarm.wait(pause)

    def _run_once(self) -> None:
        try:
            self.work()
        except Exception:
            if not self.failing:
                log.exception("A duty failed, and is tried again until it works.", duty=self.name)
            self.failing = True
        else:
            self.failing = False


@contextmanager
def running(duties: Iterable[Duty], stop: threading.Event, *, wait_seconds: float | None) -> Iterator[None]:
    """Each has its own thread, so that a part that is down holds up only the duties that need it.

    At the end `stop` is set, and each duty has `wait_seconds` to finish what it is doing.
    """
    started = []
    for duty in duties:
        thread = threading.Thread(target=duty.repeat, args=[stop], name=duty.name, daemon=True)
        thread.start()
        started.append((duty, thread))
    try:
        yield
    finally:
        stop.set()
        for duty, _ in started:
            duty.alarm.set()
        for _, thread in started:
            thread.join(wait_seconds)
