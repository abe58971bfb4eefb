"""Routes for webhooks."""

from contextlib import suppress
from datetime import timedelta
from typing import Annotated, Literal

import httpx
from fastapi import APIRouter
from pydantic import Field, HttpUrl

from packgate.core.errors import Invalid
from packgate.core.spec import Spec
from packgate.schemas import responses
from packgate.schemas.events import EVENT_TYPES, Event, EventType
from packgate.server import webhooks
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.paging import Page, Paging
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Delivery, Webhook

router = APIRouter(tags=["webhooks"])
# What packgate sends, for the API's description.
outgoing = APIRouter()
Admin = Annotated[Post, posting("admin")]


class WebhookRequest(Spec):
    url: HttpUrl
    events: list[EventType] = Field(EVENT_TYPES, min_length=1)
    format: Literal["standard", "slack"] = "standard"
    """`slack` sends a readable message, for one of Slack's incoming webhooks."""


class RotateRequest(Spec):
    overlap_hours: float = Field(24, ge=0, le=720)
    """For this long, deliveries carry the old secret's signature too."""


@router.post("/webhooks", status_code=201)
def create_webhook(request: WebhookRequest, post: Admin) -> responses.NewWebhook:
    url = str(request.url)
    try:
        # A host that does not resolve yet is checked at each delivery, as every host is.
        with suppress(OSError):
            webhooks.addresses(httpx.URL(url), post.registry.settings.webhook_allow)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise Invalid(f"url: {error}") from error
    sent = request.model_dump(mode="json")
    return post.once(
        sent,
        responses.NewWebhook,
        lambda session: webhooks.create(session, url, request.events, request.format, post.actor),
    )


@router.get("/webhooks", dependencies=[needs("admin")])
def list_webhooks(paging: Paging) -> Page[responses.Webhook]:
    return paging.of(Webhook, responses.Webhook)


@router.post("/webhooks/{id}/rotate")
def rotate_secret(id: str, post: Admin, request: RotateRequest | None = None) -> responses.NewWebhook:
    hours = (request or RotateRequest()).overlap_hours
    return post.once(
        hours,
        responses.NewWebhook,
        lambda session: webhooks.rotate(session, id, timedelta(hours=hours), post.actor),
    )


@router.get("/webhooks/{id}/deliveries", dependencies=[needs("admin")])
def list_deliveries(registry: CurrentRegistry, paging: Paging, id: str) -> Page[responses.Delivery]:
    with registry.read() as session:
        webhooks.get(session, id)
    return paging.of(Delivery, responses.Delivery, webhook=id)


@router.post("/webhooks/{id}/deliveries/{event}/redeliver", status_code=202)
def redeliver(id: str, event: str, post: Admin) -> responses.Delivery:
    """Send the event now, whether or not it has arrived before."""
    return post.once(None, responses.Delivery, lambda session: webhooks.redeliver(session, id, event))


@router.delete("/webhooks/{id}", status_code=204)
def delete_webhook(registry: CurrentRegistry, id: str, caller: Annotated[Caller, needs("admin")]) -> None:
    with registry.write() as session:
        webhooks.delete(session, id, caller.name)


@outgoing.post("event", status_code=204)
def announce(event: Event) -> None:
    """Sent to each webhook that subscribes to its `type`, with a `timestamp` too, and signed."""
