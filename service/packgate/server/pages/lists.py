"""Datasets and suites, workers, and webhooks with their deliveries."""

from typing import Annotated

from fastapi import Request, Response
from sqlmodel import col, func, select

from packgate.data import datasets
from packgate.schemas import responses
from packgate.server.api import operations
from packgate.server.api import webhooks as webhook_routes
from packgate.server.api.access import CurrentRegistry, Post, needs
from packgate.server.api.paging import Paging
from packgate.server.pages import frame
from packgate.storage.tables import Dataset, Delivery, Event, Suite, Webhook

router = frame.router()


@router.get("/ui/datasets")
def datasets_page(request: Request, registry: CurrentRegistry, paging: Paging) -> Response:
    found = paging.of(Dataset, responses.Dataset)
    with registry.read() as session:
        newest = select(Suite).where(col(Suite.seq).in_(select(func.max(Suite.seq)).group_by(Suite.name)))
        suites = session.exec(newest.order_by(col(Suite.seq).desc()).limit(200)).all()
        return frame.page(request, "datasets", found=found, suites=suites)


@router.get("/ui/datasets/{name}")
def dataset_page(request: Request, registry: CurrentRegistry, name: str) -> Response:
    with registry.read() as session:
        dataset = datasets.get(session, name)
        return frame.page(
            request, "dataset", dataset=dataset, rows=datasets.first_rows(registry.store, dataset, 10)
        )


@router.get("/ui/workers")
def workers_page(request: Request, registry: CurrentRegistry) -> Response:
    return frame.page(request, "workers", workers=operations.list_workers(registry).items)


@router.get("/ui/webhooks", dependencies=[needs("admin")])
def webhooks_page(
    request: Request, registry: CurrentRegistry, paging: Paging, webhook: str | None = None
) -> Response:
    found = paging.of(Delivery, responses.Delivery, webhook=webhook)
    with registry.read() as session:
        events = select(Event.id, Event.type).where(col(Event.id).in_([one.event for one in found.items]))
        hooks = {one.id: one for one in session.exec(select(Webhook))}
        facts = {"types": dict(session.exec(events).all()), "webhooks": hooks, "chosen": webhook}
        return frame.page(request, "webhooks", found=found, **facts)


@router.post("/ui/webhooks/{id}/deliveries/{event}/redeliver")
def redeliver_form(id: str, event: str, post: Annotated[Post, frame.posting("admin")]) -> Response:
    webhook_routes.redeliver(id, event, post)
    return frame.see(frame.url("webhooks", webhook=id))
