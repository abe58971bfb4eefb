"""Prometheus metrics. The gauges come from the database, so every API process gives the same."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client import CollectorRegistry, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlmodel import Session, col, func, select
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from packgate.jobs import workers
from packgate.storage.tables import Delivery, Job, Model, now

_OWN = CollectorRegistry()
ProcessCollector(registry=_OWN)
_REQUESTS = Histogram(
    "packgate_request_seconds", "Until the answer begins.", ["route", "status"], registry=_OWN
)


class Timed:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "name", "none")
                _REQUESTS.labels(route, message["status"]).observe(time.perf_counter() - started)
            await send(message)

        await self._app(scope, receive, timed)


class _Gauges:
    def __init__(self, session: Session, parts: Mapping[str, bool]) -> None:
        self._session, self._parts = session, parts

    def collect(self) -> Iterator[GaugeMetricFamily]:
        ask = self._session.exec
        oldest = ask(
            select(Job.created_at).filter_by(status="queued").order_by(col(Job.seq)).limit(1)
        ).first()
        counts = select(Job.status, Job.kind, func.count()).group_by(Job.status, Job.kind)
        owed = select(func.count()).where(col(Delivery.due_at).is_not(None))
        yield _gauge("jobs", "All jobs so far.", ["status", "kind"], ask(counts))
        waited = (now() - oldest).total_seconds() if oldest else 0
        yield _gauge("oldest_queued_job_seconds", "Since it was accepted.", [], [[waited]])
        yield _gauge(
            "release", "Production's release number.", ["model"], ask(select(Model.name, Model.release))
        )
        yield _gauge("workers", "Workers that are alive.", [], [[len(workers.alive(self._session))]])
        yield _gauge(
            "deliveries_owed", "Webhook deliveries that have yet to arrive.", [], [[ask(owed).one()]]
        )
        yield _gauge("up", "Whether this process reaches the part.", ["part"], self._parts.items())


def _gauge(name: str, help: str, labels: list[str], rows: Any) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"packgate_{name}", help, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge


def exposition(session: Session, parts: Mapping[str, bool]) -> bytes:
    return generate_latest(_Gauges(session, parts)) + generate_latest(_OWN)
