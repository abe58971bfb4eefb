"""`python -m packgate_workers` runs one worker."""

import os
import signal
import sys
import threading
import warnings

from celery.signals import setup_logging, worker_shutting_down

from packgate.core.errors import run_command
from packgate.jobs import broker
from packgate.maintenance import upgrades
from packgate_workers.process.supervisor import Supervisor
from packgate_workers.runners import config


def main() -> None:
    # Its warning about root is for brokers that carry pickles, and ours carries no data at all.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    registry = upgrades.opened(for_worker=True)
    config.configured(registry.settings)  # a wrong PACKGATE_RUNNERS stops the worker now, and not a job later
    supervisor = Supervisor(registry)
    app = broker.connect(registry.settings)

    @app.task(name=broker.WAKE)
    def wake() -> None:
        supervisor.work()

    worker_shutting_down.connect(lambda **_: supervisor.stop(), weak=False)
    setup_logging.connect(lambda **_: None, weak=False)  # so that Celery leaves the logs as they are
    if "--until-stdin-closes" in sys.argv:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    # One job at a time, in this process: CUDA does not survive a fork.
    alone = ["--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    with supervisor.running():
        app.worker_main(["--quiet", "worker", *alone])


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    run_command(main)
