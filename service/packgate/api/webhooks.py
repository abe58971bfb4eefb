"""Routes for webhooks."""

from contextlib import suppress
from typing import Annotated, get_args

import httpx
from fastapi import APIRouter
from pydantic import Field, HttpUrl
from sqlmodel import Session, select

from packgate import webhooks
from packgate.api import views
from packgate.api.access import Here, Post, needs, posting
from packgate.api.paging import Page, Paging
from packgate.errors import Invalid, NotFound
from packgate.spec import Spec
from packgate.tables import Delivery, Webhook

router = APIRouter(tags=["webhooks"])


class WebhookRequest(Spec):
    url: HttpUrl
    events: list[webhooks.EventType] = Field(list(get_args(webhooks.EventType)), min_length=1)


@router.post("/webhooks", status_code=201)
def create_webhook(request: WebhookRequest, post: Annotated[Post, posting("admin")]) -> views.NewWebhook:
    url = str(request.url)
    try:
        # A host that does not resolve yet is checked at each delivery, as every host is.
        with suppress(OSError):
            webhooks.addresses(httpx.URL(url), post.registry.settings.webhook_allow)
    except (httpx.InvalidURL, UnicodeError) as error:
        raise Invalid(f"url: {error}") from error
    sent = request.model_dump(mode="json")
    return post.once(sent, views.NewWebhook, lambda session: webhooks.create(session, url, request.events))


@router.get("/webhooks", dependencies=[needs("admin")])
def list_webhooks(paging: Paging) -> Page[views.Webhook]:
    return paging.of(Webhook, views.Webhook)


@router.get("/webhooks/{id}/deliveries", dependencies=[needs("admin")])
def list_deliveries(registry: Here, paging: Paging, id: str) -> Page[views.Delivery]:
    with registry.read() as session:
        return paging.of(Delivery, views.Delivery, webhook=_get(session, id).id)


@router.delete("/webhooks/{id}", status_code=204, dependencies=[needs("admin")])
def delete_webhook(registry: Here, id: str) -> None:
    with registry.write() as session:
        session.delete(_get(session, id))


def _get(session: Session, id: str) -> Webhook:
    if not (webhook := session.exec(select(Webhook).where(Webhook.id == id)).first()):
        raise NotFound(f"There is no webhook {id!r}.")
    return webhook
