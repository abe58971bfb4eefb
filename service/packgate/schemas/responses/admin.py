"""What an administrator sets up: endpoints, loops, webhooks and tokens, and the record of changes."""

from datetime import datetime

from typing_extensions import TypedDict

from packgate.schemas.responses.view import View
from packgate.schemas.roles import Loop as Roles


class Endpoint(View):
    name: str
    url: str
    model: str
    max_tokens: int
    timeout_seconds: float


class Loop(View):
    name: str
    version: int
    roles: Roles


class Webhook(View):
    id: str
    url: str
    events: list[str]
    format: str = "standard"


class NewWebhook(Webhook):
    secret: str


class Delivery(View):
    webhook: str
    event: str
    attempts: int
    due_at: datetime | None
    delivered_at: datetime | None
    error: str | None


class ChangeDetail(TypedDict, total=False):
    """Each action has the fields that concern it."""

    version: int
    suites: dict[str, int]
    pack: str
    release: int
    reason: str | None
    packs: list[str]
    keep: int
    name: str
    scopes: list[str]
    suite: str
    tasks: list[str]
    variant: str
    ids: list[str]
    versions: int
    reports: int
    releases: int
    jobs: int
    rows: int
    trained_packs: list[str]
    files: list[str]


class Change(View):
    actor: str
    action: str
    subject: str
    detail: ChangeDetail


class Token(View):
    id: str
    name: str
    scopes: list[str]
    revoked_at: datetime | None


class NewToken(Token):
    token: str | None = None
    """Shown once, and not again when an Idempotency-Key is repeated."""


class SignInLink(View):
    path: str | None = None
    """Shown once. It works once, within 15 minutes."""
