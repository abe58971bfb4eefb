"""The Celery app. A message only wakes a worker, so losing or repeating one does no harm."""

import fcntl
import ssl
from typing import Any

from celery import Celery
from kombu.transport.sqlalchemy import Transport

from packgate.core.settings import Settings

QUEUE, WAKE = "packgate", "packgate.wake"

# As a transport option, kombu would hand this to SQLAlchemy, which refuses it.
Transport.polling_interval = 0.1

# Without time-outs, a worker can wait for ever on a connection that Redis has forgotten.
_REDIS: dict[str, Any] = {
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
    "health_check_interval": 10,
}
# Left alone, kombu accepts any certificate.
_TLS = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}


def connect(settings: Settings) -> Celery:
    own = f"sqla+sqlite:///{settings.home / 'broker.sqlite'}"
    url = settings.broker_url.get_secret_value() if settings.broker_url else own
    app = Celery("packgate", broker=url, set_as_current=False)
    app.conf.update(
        broker_connection_max_retries=None,
        broker_transport_options=_REDIS if settings.broker_url else {},
        broker_use_ssl=_TLS if url.startswith("rediss://") else False,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_cancel_long_running_tasks_on_connection_loss=True,  # none is acknowledged late
        worker_prefetch_multiplier=1,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    if not settings.broker_url:
        _make_queue(app, settings)
    return app


def _make_queue(app: Celery, settings: Settings) -> None:
    """kombu looks for its tables and its queue and then creates them, so processes must take turns."""
    with (settings.home / "broker.lock").open("w") as lock, app.connection_for_write() as connection:
        fcntl.flock(lock, fcntl.LOCK_EX)
        connection.default_channel.queue_declare(QUEUE)
