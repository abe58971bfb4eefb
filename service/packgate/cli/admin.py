"""Commands for tokens, webhooks, endpoints and loops."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from packgate.cli import common
from packgate.cli.common import AsJson, Limit
from packgate.core.errors import Invalid

token, webhook = common.group("Make and revoke tokens."), common.group("Subscribe to events.")
endpoint, loop = common.group("Register OpenAI-compatible servers."), common.group("Define critic loops.")


@token.command("create")
def create_token(
    name: str,
    scope: Annotated[
        list[str], typer.Option(help="serve, read, submit, curate, release or admin. Repeat it.")
    ],
    as_json: AsJson = False,
) -> None:
    """Make a token, which is shown once."""
    common.show(common.client().create_token(name, scope), as_json)


@token.command("list")
def list_tokens(limit: Limit = 100, as_json: AsJson = False) -> None:
    """All tokens."""
    common.show_list(common.client().tokens(), "id name scopes created_at revoked_at", limit, as_json)


@token.command()
def revoke(id: str) -> None:
    """End a token at once."""
    common.client().revoke_token(id)


@webhook.command("create")
def create_webhook(
    url: str,
    event: Annotated[list[str] | None, typer.Option(help="By default all. Repeat it.")] = None,
    format: Annotated[
        Literal["standard", "slack"], typer.Option(help="slack sends a message that people can read.")
    ] = "standard",
    as_json: AsJson = False,
) -> None:
    """Make a webhook. Its secret is shown once."""
    common.show(common.client().create_webhook(url, event or None, format=format), as_json)


@webhook.command("list")
def list_webhooks(limit: Limit = 100, as_json: AsJson = False) -> None:
    """All webhooks."""
    common.show_list(common.client().webhooks(), "id url format events", limit, as_json)


@webhook.command()
def deliveries(id: str, limit: Limit = 20, as_json: AsJson = False) -> None:
    """Its delivery log."""
    common.show_list(
        common.client().deliveries(id), "event attempts delivered_at due_at error", limit, as_json
    )


@webhook.command()
def redeliver(id: str, event: str) -> None:
    """Send an event again."""
    common.client().redeliver(id, event)


@webhook.command()
def rotate(
    id: str,
    overlap_hours: Annotated[float | None, typer.Option(help="The old secret signs for 24 more.")] = None,
    as_json: AsJson = False,
) -> None:
    """Give it a new secret."""
    common.show(common.client().rotate_webhook(id, overlap_hours), as_json)


@webhook.command()
def delete(id: str) -> None:
    """Delete it, with its log."""
    common.client().delete_webhook(id)


@endpoint.command("set")
def set_endpoint(
    name: str,
    url: str,
    model: str,
    key_variable: Annotated[str | None, typer.Option(help="The environment variable with its key.")] = None,
    max_tokens: int | None = None,
    timeout_seconds: float | None = None,
    as_json: AsJson = False,
) -> None:
    """Register a server, or give it a new key."""
    key = os.environ.get(key_variable) if key_variable else None
    if key_variable and not key:
        raise Invalid("The variable that --key-variable names is not set.")
    more = {"key": key, "max_tokens": max_tokens, "timeout_seconds": timeout_seconds}
    common.show(common.client().put_endpoint(name, url, model, **more), as_json)


@endpoint.command("list")
def list_endpoints(limit: Limit = 100, as_json: AsJson = False) -> None:
    """All endpoints."""
    common.show_list(common.client().endpoints(), "name url model", limit, as_json)


@loop.command("set")
def set_loop(
    name: str, file: Annotated[Path, common.file("Its roles, as JSON.")], as_json: AsJson = False
) -> None:
    """Make a loop, or its next version."""
    common.show(common.client().put_loop(name, common.json_object(file)), as_json)


@loop.command("show")
def show_loop(name: str, as_json: AsJson = False) -> None:
    """One loop."""
    common.show(common.client().loop(name), as_json)


@loop.command("list")
def list_loops(limit: Limit = 100, as_json: AsJson = False) -> None:
    """Every version of every loop."""
    common.show_list(common.client().loops(), "name version created_at", limit, as_json)
