"""Subscriptions, and the signed delivery of the outbox's events to them."""

import base64
import ipaddress
import json
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

import httpx
import structlog
from sqlmodel import Session, col, func, select
from standardwebhooks import Webhook as Signer

from packgate.core.errors import Invalid, NotFound
from packgate.schemas.events import EventType
from packgate.server import slack
from packgate.storage import changes
from packgate.storage.registry import Registry
from packgate.storage.tables import Delivery, Event, Webhook, now

TIMEOUT_SECONDS = 10
LONGEST_PAUSE_SECONDS = 3600
_NAT64 = ipaddress.ip_network("64:ff9b::/96")

log = structlog.get_logger(__name__)


def create(session: Session, url: str, events: Sequence[EventType], format: str, actor: str) -> Webhook:
    last = session.exec(select(func.max(Event.seq))).one() or 0
    webhook = Webhook(url=url, events=list(events), format=format, secret=_secret(), after_event=last)
    session.add(webhook)
    changes.record(session, actor, "webhook.created", webhook.id)
    return webhook


def get(session: Session, id: str) -> Webhook:
    if not (webhook := Webhook.find(session, id=id)):
        raise NotFound(f"There is no webhook {id!r}.")
    return webhook


def delete(session: Session, id: str, actor: str) -> None:
    session.delete(get(session, id))
    changes.record(session, actor, "webhook.deleted", id)


def rotate(session: Session, id: str, overlap: timedelta, actor: str) -> Webhook:
    """Until the overlap ends, the old secret signs too."""
    webhook = get(session, id)
    webhook.old_secret, webhook.old_secret_until, webhook.secret = webhook.secret, now() + overlap, _secret()
    changes.record(session, actor, "webhook.rotated", id)
    return webhook


def redeliver(session: Session, id: str, event: str) -> Delivery:
    if not (delivery := Delivery.find(session, webhook=id, event=event)):
        raise NotFound(f"The webhook {id!r} has no delivery of {event!r}.")
    delivery.due_at, delivery.error = now(), None
    return delivery


def _secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def is_allowed(host: str, address: str, allow: Sequence[str]) -> bool:
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        embedded = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else ip.ipv4_mapped or ip.sixtofour
        ip = embedded or ip
    for entry in allow:
        with suppress(ValueError):
            if entry.lower() == host or ip in ipaddress.ip_network(entry, strict=False):
                return True
    return ip.is_global and not ip.is_multicast


def addresses(url: httpx.URL, allow: Sequence[str]) -> list[str]:
    """Where the URL's host is now, if a webhook may go there."""
    found = [str(info[4][0]) for info in socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)]
    if not (allowed := [address for address in found if is_allowed(url.host, address, allow)]):
        raise Invalid(f"url: {url.host} is a private address. To allow it, add it to PACKGATE_WEBHOOK_ALLOW.")
    return allowed


def with_due_deliveries(session: Session) -> list[str]:
    return list(session.exec(select(Delivery.webhook).where(col(Delivery.due_at) <= now()).distinct()))


def deliver_due(registry: Registry, webhook_id: str) -> None:
    """Send one webhook's due events, oldest first. A failed one is tried again until it arrives."""
    while True:
        with registry.write() as session:
            query = select(Delivery, Event, Webhook).join(Event).join(Webhook).where(Webhook.id == webhook_id)
            due = query.where(col(Delivery.due_at) <= now()).order_by(col(Delivery.seq)).limit(1)
            found = session.exec(due).first()
            if not found:
                return
            delivery, event, webhook = found
            # Should this process die while it sends, the delivery falls due again.
            delivery.due_at = now() + timedelta(seconds=1.5 * TIMEOUT_SECONDS)
        error = _send(webhook, event, registry.settings.webhook_allow)
        with registry.write() as session:
            if sent := session.get(Delivery, delivery.seq):
                pause = timedelta(seconds=min(2**sent.attempts, LONGEST_PAUSE_SECONDS))
                sent.attempts, sent.error = sent.attempts + 1, error
                sent.due_at, sent.delivered_at = (
                    (now() + pause, sent.delivered_at) if error else (None, now())
                )
        if error:
            log.warning("delivery failed", webhook=webhook.id, event_id=event.id, error=error)


def _send(webhook: Webhook, event: Event, allow: Sequence[str]) -> str | None:
    """What went wrong, if anything."""
    announced: Any = {"type": event.type, "timestamp": event.created_at.isoformat(), "data": event.data}
    body = json.dumps(slack.message(announced) if webhook.format == "slack" else announced)
    url, sent_at = httpx.URL(webhook.url), now()
    overlap = webhook.old_secret_until and sent_at < webhook.old_secret_until
    signing = [webhook.secret, *([webhook.old_secret] if overlap and webhook.old_secret else [])]
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": " ".join(Signer(secret).sign(event.id, sent_at, body) for secret in signing),
    }
    tls = {"sni_hostname": url.raw_host.decode()}
    try:
        with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False) as client:
            # It connects to the address that was checked, which a second lookup could change.
            for address in addresses(url, allow):
                pinned = url.copy_with(host=address)
                with (
                    suppress(httpx.ConnectError),
                    client.stream("POST", pinned, content=body, headers=headers, extensions=tls) as reply,
                ):
                    return None if reply.is_success else f"The receiver answered {reply.status_code}."
        return "No connection could be made."
    except (OSError, httpx.HTTPError, Invalid) as error:
        return f"{type(error).__name__}: {error}"
