"""The process that runs jobs for a supervisor. It answers each with None, or with a fault's cause."""

import os
import sys
import threading
import traceback
from contextlib import suppress
from multiprocessing.connection import Connection

from transformers.utils import logging

from packgate import jobs
from packgate.errors import PackgateError
from packgate.registry import Registry
from packgate.settings import Settings
from packgate_workers import pipeline
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError


def run_job(registry: Registry, id: str, number: int) -> None:
    with suppress(jobs.Superseded):
        attempt = Attempt(registry, id, number)
        try:
            pipeline.run(attempt)
        except (PackgateError, EngineError) as error:
            with attempt.write() as (session, job):
                jobs.finish(session, job, "failed", str(error))


def main() -> None:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    logging.disable_progress_bar()
    registry, channel = Registry(Settings()), Connection(int(sys.argv[1]))
    with suppress(EOFError, ConnectionError):
        while True:
            id, number = channel.recv()
            try:
                run_job(registry, id, number)
            except Exception as error:
                traceback.print_exc()
                channel.send(f"{type(error).__name__}: {error}"[:1000])
            else:
                channel.send(None)


def _end_with_supervisor() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    main()
