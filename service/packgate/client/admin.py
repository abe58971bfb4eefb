"""The client's methods for endpoints, loops, tokens and webhooks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from packgate.client.calls import Calls, Json, at, given
from packgate.schemas import responses


class AdminCalls(Calls):
    # Endpoints and loops

    def put_endpoint(self, name: str, url: str, model: str, **fields: Any) -> responses.Endpoint:
        return self._ask(
            responses.Endpoint, "PUT", at("endpoints", name), given(url=url, model=model, **fields)
        )

    def endpoints(self) -> Iterator[responses.Endpoint]:
        return self._list(responses.Endpoint, "/endpoints")

    def put_loop(self, name: str, roles: Json) -> responses.Loop:
        return self._ask(responses.Loop, "PUT", at("loops", name), roles)

    def loop(self, name: str) -> responses.Loop:
        return self._ask(responses.Loop, "GET", at("loops", name))

    def loops(self) -> Iterator[responses.Loop]:
        return self._list(responses.Loop, "/loops")

    # Running it

    def create_token(self, name: str, scopes: Sequence[str]) -> responses.NewToken:
        return self._ask(responses.NewToken, "POST", "/tokens", {"name": name, "scopes": scopes})

    def tokens(self) -> Iterator[responses.Token]:
        return self._list(responses.Token, "/tokens")

    def revoke_token(self, id: str) -> None:
        self.connection.send("DELETE", at("tokens", id))

    def create_webhook(
        self, url: str, events: Sequence[str] | None = None, *, format: str | None = None
    ) -> responses.NewWebhook:
        return self._ask(
            responses.NewWebhook, "POST", "/webhooks", given(url=url, events=events, format=format)
        )

    def webhooks(self) -> Iterator[responses.Webhook]:
        return self._list(responses.Webhook, "/webhooks")

    def rotate_webhook(self, id: str, overlap_hours: float | None = None) -> responses.NewWebhook:
        return self._ask(
            responses.NewWebhook, "POST", at("webhooks", id, "rotate"), given(overlap_hours=overlap_hours)
        )

    def delete_webhook(self, id: str) -> None:
        self.connection.send("DELETE", at("webhooks", id))

    def deliveries(self, webhook: str) -> Iterator[responses.Delivery]:
        return self._list(responses.Delivery, at("webhooks", webhook, "deliveries"))

    def redeliver(self, webhook: str, event: str) -> responses.Delivery:
        return self._ask(
            responses.Delivery, "POST", at("webhooks", webhook, "deliveries", event, "redeliver")
        )

    def sign_in_link(self) -> str:
        return f"{self.connection.url}{self._ask(responses.SignInLink, 'POST', '/sign-in-links').path}"

    def workers(self) -> Iterator[responses.Worker]:
        return self._list(responses.Worker, "/workers")

    def changes(self, subject: str | None = None) -> Iterator[responses.Change]:
        return self._list(responses.Change, "/changes", subject=subject)
