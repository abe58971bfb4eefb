"""`python -m packgate_workers` runs one worker."""

import os
import signal
import sys
import threading
import warnings

from celery.signals import worker_shutting_down

from packgate import broker
from packgate.registry import Registry
from packgate.settings import Settings
from packgate_workers.supervisor import Supervisor


def main() -> None:
    # Its warning about root is for brokers that carry pickles, and ours carries no data at all.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    registry = Registry(Settings())
    supervisor = Supervisor(registry)
    app = broker.connect(registry.settings)

    @app.task(name=broker.WAKE)
    def wake() -> None:
        supervisor.work()

    worker_shutting_down.connect(lambda **_: supervisor.stop(), weak=False)
    if "--until-stdin-closes" in sys.argv:
        threading.Thread(target=_stop_with_parent, daemon=True).start()
    # One job at a time, in this process: CUDA does not survive a fork.
    app.worker_main(
        ["--quiet", "worker", "--pool=solo", "--without-mingle", "--without-gossip", "--without-heartbeat"]
    )


def _stop_with_parent() -> None:
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    main()
