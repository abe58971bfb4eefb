"""The Celery app. A message only wakes a worker, so losing or repeating one does no harm."""

from typing import Any

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from packgate.core.settings import Settings

WAKE = "packgate.wake"

# As a transport option, kombu would hand this to SQLAlchemy, which refuses it.
Transport.polling_interval = 0.1

# Without time-outs, a worker can wait for ever on a connection that Redis has forgotten.
_REDIS: dict[str, Any] = {
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
    "health_check_interval": 10,
}


def connect(settings: Settings) -> Celery:
    own = f"sqla+sqlite:///{settings.home / 'broker.sqlite'}"
    url = settings.broker_url.get_secret_value() if settings.broker_url else own
    app = Celery("packgate", broker=url, set_as_current=False)
    app.conf.update(
        broker_connection_max_retries=None,
        broker_transport_options=_REDIS if settings.broker_url else {},
        task_default_queue="packgate",
        task_ignore_result=True,
        task_publish_retry=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # none is acknowledged late
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    return app
