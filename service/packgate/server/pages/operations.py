"""Workers, and webhooks with their deliveries."""

from typing import Literal

from fastapi import Request, Response
from sqlmodel import col, select

from packgate.schemas import responses
from packgate.server.api import operations
from packgate.server.api import webhooks as webhook_routes
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.paging import Paging
from packgate.server.pages import frame
from packgate.storage.tables import Delivery, Event, Webhook

DELIVERIES = {
    "delivered": col(Delivery.due_at).is_(None),
    "due": col(Delivery.due_at).is_not(None) & col(Delivery.error).is_(None),
    "retrying": col(Delivery.due_at).is_not(None) & col(Delivery.error).is_not(None),
}

router = frame.router()
Status = Literal["", "delivered", "due", "retrying"]


@router.get("/ui/workers")
def workers_page(request: Request, registry: CurrentRegistry) -> Response:
    return frame.page(request, "workers", workers=operations.list_workers(registry).items)


@router.get("/ui/webhooks", dependencies=[needs("admin")])
def webhooks_page(
    request: Request, registry: CurrentRegistry, paging: Paging, webhook: str = "", status: Status = ""
) -> Response:
    conditions = [DELIVERIES[status]] if status else []
    found = paging.of(Delivery, responses.Delivery, *conditions, webhook=webhook or None)
    with registry.read() as session:
        events = select(Event.id, Event.type).where(col(Event.id).in_([one.event for one in found.items]))
        return frame.page(
            request,
            "webhooks",
            found=found,
            types=dict(session.exec(events).all()),
            webhooks={one.id: one for one in session.exec(select(Webhook))},
            statuses=DELIVERIES,
            asked={"webhook": webhook, "status": status},
        )


@router.post("/ui/webhooks/{id}/deliveries/{event}/redeliver")
def redeliver_form(id: str, event: str, post: frame.Admin) -> Response:
    webhook_routes.redeliver(id, event, post)
    return frame.see(frame.url("webhooks", webhook=id))
