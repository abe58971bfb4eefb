"""An event is stored in the transaction of the change that it announces, and is delivered later."""

from typing import Any

from sqlmodel import Session, select

from packgate.storage.tables import Delivery, Event, Webhook

_SUBSCRIPTIONS = select(Webhook.id, Webhook.events)


def emit(session: Session, type: str, data: dict[str, Any]) -> None:
    event = Event.append(session, type=type, data=data)
    for webhook, events in session.connection().execute(_SUBSCRIPTIONS).all():
        if type in events:
            Delivery.append(session, webhook=webhook, event=event["id"])
