"""Events go into an outbox with the change that they announce, and are delivered from there, signed."""

import base64
import ipaddress
import json
import secrets
import socket
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any, Literal

import httpx
from sqlmodel import Session, col, select
from standardwebhooks import Webhook as Signer

from packgate.errors import Invalid
from packgate.registry import Registry
from packgate.tables import Delivery, Event, Webhook, now

EventType = Literal[
    "pack.promoted", "pack.rejected", "pack.rolled_back", "job.succeeded", "job.failed", "job.cancelled"
]

TIMEOUT_SECONDS = 10
LONGEST_PAUSE_SECONDS = 3600
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def create(session: Session, url: str, events: Sequence[EventType]) -> Webhook:
    secret = f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"
    session.add(webhook := Webhook(url=url, events=list(events), secret=secret))
    return webhook


def emit(session: Session, type: str, data: dict[str, Any]) -> None:
    session.add(event := Event(type=type, data=data))
    subscribed = [webhook for webhook in session.exec(select(Webhook)) if type in webhook.events]
    session.add_all(Delivery(webhook=webhook.id, event=event.id) for webhook in subscribed)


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
            if not (found := session.exec(due).first()):
                return
            delivery, event, webhook = found
            # Should this process die while it sends, the delivery falls due again.
            delivery.due_at = now() + timedelta(seconds=3 * TIMEOUT_SECONDS)
        error = _send(webhook, event, registry.settings.webhook_allow)
        with registry.write() as session:
            if sent := session.get(Delivery, delivery.seq):
                pause = timedelta(seconds=min(2**sent.attempts, LONGEST_PAUSE_SECONDS))
                sent.attempts, sent.error = sent.attempts + 1, error
                sent.due_at, sent.delivered_at = (now() + pause, None) if error else (None, now())


def _send(webhook: Webhook, event: Event, allow: Sequence[str]) -> str | None:
    """What went wrong, if anything."""
    body = json.dumps({"type": event.type, "timestamp": event.created_at.isoformat(), "data": event.data})
    url, sent_at = httpx.URL(webhook.url), now()
    headers = {
        "host": url.netloc.decode(),
        "content-type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": str(int(sent_at.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(event.id, sent_at, body),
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
