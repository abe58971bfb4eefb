"""One worker's attempt at one job: its right to write, its progress and its files."""

import errno
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from sqlmodel import Session

from packgate.core.hashing import digest
from packgate.critics import endpoints, keys
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.storage.registry import Registry
from packgate.storage.tables import CachedResult, Job, Pack
from packgate_workers.engine import placement
from packgate_workers.engine.model import Model, runtime_for

PROGRESS_SECONDS = 1

Held = TypeVar("Held")


# By its digest, the production that the last attempt in this process left loaded.
_warm: dict[str, Model] = {}


class Attempt:
    def __init__(self, registry: Registry, id: str, number: int, memory_share: float = 1) -> None:
        self.memory_share = memory_share
        self.registry, self.store, self.read = registry, registry.store, registry.read
        with self.read() as session:
            self.job = jobs.held(session, id, number)
        self.scratch = registry.settings.scratch / jobs.attempt_name(self.job)
        self.kept = registry.settings.scratch / id  # for its next attempt too
        self.scratch.mkdir(parents=True)
        self.kept.mkdir(exist_ok=True)
        self.stop_training_at = time.monotonic() + 3600 * registry.settings.job_hours
        self.runners: dict[str, str] = {}  # by a pack's digest, the runner that answers for it
        self._reported = 0.0
        self._held: dict[str, Any] = dict(_warm)
        _warm.clear()
        self._holding = ExitStack()

    @contextmanager
    def write(self) -> Iterator[tuple[Session, Job]]:
        """A transaction that starts only if the job is still this attempt's."""
        with self.registry.write() as session:
            yield session, jobs.held(session, self.job.id, self.job.attempt)

    def stage(self, name: str, **facts: Any) -> None:
        with self.write() as (session, job):
            job.stage = name
            jobs.record(session, job, **facts)

    def progress(self, what: str, done: int, total: int, **facts: Any) -> None:
        if done in (0, total) or time.monotonic() > self._reported + PROGRESS_SECONDS:
            with self.write() as (session, job):
                jobs.record(session, job, what=what, done=done, total=total, **facts)
            self._reported = time.monotonic()

    def ask(
        self, endpoint: str, chat: list[dict[str, Any]], usable: Callable[[str], bool] = lambda _: True
    ) -> str:
        """An endpoint's reply. It is asked once, so both sides of a comparison get the same."""
        key = (f"endpoint {endpoint}", digest(chat), "")
        with self.read() as session:
            if known := session.get(CachedResult, key):
                return str(known.result["output"])
        reply = endpoints.complete(keys.with_key(self.registry, endpoint), chat, usable)
        with self.write() as (session, _):
            known = session.get(CachedResult, key) or CachedResult(
                digest=key[0], question=key[1], runtime=key[2], result={"output": reply}
            )
            session.add(known)
        return str(known.result["output"])

    def require_space(self, model_bytes: int) -> None:
        """For a new pack in the scratch folder and in the store, and a fifth more for checkpoints."""
        needed, free = int(2.2 * model_bytes), shutil.disk_usage(self.scratch).free
        if free < needed:
            sizes = f"the job needs {needed / 1e6:,.1f} MB, and {free / 1e6:,.1f} MB are free"
            raise OSError(errno.ENOSPC, f"The worker's disk is too full: {sizes}. See packgate gc.")

    def folder(self, pack: Pack) -> Path:
        """The pack's files as the store has them."""
        folder = self.scratch / pack.digest
        if not folder.exists():
            self.store.check_out(packs.with_weights(pack).files, folder)
        return folder

    def hold(self, key: str, load: Callable[[], AbstractContextManager[Held]]) -> Held:
        """One model is in memory at a time, in this process or in a runner's."""
        if key not in self._held:
            self.release()
            self._held[key] = self._holding.enter_context(load())
        held: Held = self._held[key]
        return held

    def release(self) -> None:
        self._held.clear()
        self._holding.close()

    def keep_production_loaded(self) -> None:
        """If it is what is loaded now. The next job is likely to start with it."""
        with self.read() as session:
            production, _ = packs.production(session, self.job.model)
        if production and production.digest in self._held:
            _warm[production.digest] = self._held[production.digest]

    def model(self, pack: Pack) -> Model:
        def load() -> AbstractContextManager[Model]:
            placement.choose(placement.weight_bytes(folder), runtime_for(folder).free_bytes(), 1, None)
            return nullcontext(Model(folder, memory_share=self.memory_share))

        folder = self.folder(pack)  # which checks the stored files, even where the model is still loaded
        model = self.hold(pack.digest, load)
        model.folder = folder
        return model

    def take_model(self, pack: Pack) -> Model:
        """A model to train, as no evaluation will be given it again."""
        model = self.model(pack)
        self.require_space(sum(file["size"] for file in pack.files))
        self.release()
        return model
