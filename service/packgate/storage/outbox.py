"""An event is stored in the transaction of the change that it announces, and is delivered later."""

from sqlmodel import Session, select

from packgate.schemas import events
from packgate.storage.tables import Delivery, Event, Webhook

_SUBSCRIPTIONS = select(Webhook.id, Webhook.events)


def emit(session: Session, event: events.Event) -> None:
    stored = Event.append(session, **event)
    for webhook, subscribed in session.connection().execute(_SUBSCRIPTIONS).all():
        if event["type"] in subscribed:
            Delivery.append(session, webhook=webhook, event=stored["id"])
