"""What the API shows of each row."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from packgate.schemas.checks import Rules, Verdict
from packgate.schemas.requests import Decoding
from packgate.schemas.roles import Loop as Roles
from packgate.storage.store import File


class View(BaseModel):
    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True, defer_build=True)

    created_at: datetime


class Suite(View):
    name: str
    version: int
    grader: str
    digest: str
    tasks: int
    holdout: int
    databases: dict[str, str]


class Dataset(View):
    name: str
    digest: str
    rows: int
    stats: dict[str, Any]


class ModelSummary(View):
    name: str
    gate_version: int
    release: int


class Model(ModelSummary):
    gate: Rules
    suites: dict[str, int]
    """The version of each suite that the gate names."""
    loops: dict[str, int]
    production: str | None


class Job(View):
    id: str
    kind: str
    model: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    stage: str | None
    attempt: int
    worker: str | None = None
    pack: str | None
    dataset: str | None
    """The digest of what a rollouts job made."""
    parent: str | None
    report: str | None
    verdict: Verdict | None
    promoted: bool
    note: str | None
    """Why the pack was not promoted, or what an audit did."""
    error: str | None
    request: dict[str, Any]
    actor: str
    finished_at: datetime | None


class Pack(View):
    id: str
    model: str
    digest: str
    files: list[File]
    dtype: str
    decoding: Decoding
    parent: str | None
    source: str | None
    adapter: list[File]
    recipe: dict[str, Any] | None
    dataset: str | None
    """The digest of what it was trained on."""
    versions: dict[str, str]
    job: str
    pinned: bool
    collected_at: datetime | None
    """When `packgate gc` removed its weights."""


class Production(Pack):
    release: int


class ReportSummary(View):
    id: str
    kind: Literal["gate", "audit", "recheck"]
    model: str
    pack: str
    gate_version: int
    release: int
    verdict: Verdict
    passed: bool


class Report(ReportSummary):
    digest: str
    production: str | None
    runtime: dict[str, str]
    checks: list[dict[str, Any]]
    loops: dict[str, Roles]
    """Each loop as it ran, with its other roles pinned."""
    holdout: dict[str, int]
    notes: list[str]
    next: dict[str, Any] | None
    """The next thing to try: `{why, method, path, body}`."""


class Release(View):
    model: str
    number: int
    pack: str
    previous: str | None
    report: str
    kind: Literal["promote", "rollback"]
    actor: str
    reason: str | None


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


class NewWebhook(Webhook):
    secret: str


class Delivery(View):
    webhook: str
    event: str
    attempts: int
    due_at: datetime | None
    delivered_at: datetime | None
    error: str | None


class Worker(View):
    id: str
    host: str
    pid: int
    device: str | None
    jobs: list[str]
    """Those that it is running."""


class Change(View):
    actor: str
    action: str
    subject: str
    detail: dict[str, Any]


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
