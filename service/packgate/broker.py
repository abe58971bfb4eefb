"""The Celery app. A message only wakes a worker, so losing or repeating one does no harm."""

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from packgate.settings import Settings

WAKE = "packgate.wake"

# As a transport option, kombu would hand this to SQLAlchemy, which refuses it.
Transport.polling_interval = 0.1


def connect(settings: Settings) -> Celery:
    app = Celery("packgate", broker=f"sqla+sqlite:///{settings.home / 'broker.sqlite'}", set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
    )
    return app
