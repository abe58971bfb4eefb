"""The process that runs jobs for a supervisor. It answers each with None, or with a fault's cause."""

import gc
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

import structlog
from sqlalchemy.exc import DBAPIError
from transformers.utils import logging

from packgate.core import logs
from packgate.core.errors import PackgateError
from packgate.core.settings import Settings
from packgate.jobs import jobs
from packgate.storage.registry import Registry
from packgate.storage.tables import Worker
from packgate_workers import pipeline
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError, peers
from packgate_workers.engine.runtime import Runtime

log = structlog.get_logger("packgate_workers.process.child")


def run_job(registry: Registry, id: str, number: int, kills: int) -> None:
    with suppress(jobs.Superseded):
        attempt = Attempt(registry, id, number, memory_share=0.25**kills)
        try:
            pipeline.run(attempt)
        except (PackgateError, EngineError) as error:
            with attempt.write() as (session, job):
                jobs.finish(session, job, "failed", str(error))


def main() -> None:
    threading.Thread(target=peers.end_with_parent, daemon=True).start()
    logging.disable_progress_bar()
    logs.set_up((settings := Settings()).log_level)
    registry, channel = Registry(settings, for_worker=True), Connection(int(sys.argv[1]))
    with suppress(DBAPIError), registry.write() as session:
        if worker := Worker.find(session, id=sys.argv[2]):
            worker.device = Runtime.for_weights("float32").describe()["device"]
    gc.freeze()  # or each full collection walks all that torch and transformers have imported
    with suppress(EOFError, ConnectionError):
        while True:
            id, number, kills = channel.recv()
            structlog.contextvars.bind_contextvars(worker=sys.argv[2], job=id, attempt=number)
            try:
                run_job(registry, id, number, kills)
            except Exception as error:
                log.exception("The attempt ended in a fault.")
                channel.send(f"{type(error).__name__}: {getattr(error, 'orig', error)}"[:1000])
            else:
                channel.send(None)


if __name__ == "__main__":
    main()
