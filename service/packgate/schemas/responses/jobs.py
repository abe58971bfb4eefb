"""Jobs, and the workers that run them."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Discriminator

from packgate.checks.base import Verdict
from packgate.schemas import requests
from packgate.schemas.responses.view import View
from packgate.schemas.stored import WrittenFrom


class Job(View):
    """What jobs of every kind have."""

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


class ImportJob(Job):
    kind: Literal["import"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.ImportRequest)]


class SurgeryJob(Job):
    kind: Literal["surgery"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.SurgeryRequest)]


class TrainingJob(Job):
    kind: Literal["training"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.TrainingRequest)]


class VariantJob(Job):
    kind: Literal["variant"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.VariantRequest)]


class TryJob(Job):
    kind: Literal["try"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.TryRequest)]


class GateJob(Job):
    kind: Literal["gate"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.GateRequest)]


class AuditJob(Job):
    kind: Literal["audit"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.AuditRequest)]


class RecheckJob(Job):
    kind: Literal["recheck"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.RecheckRequest)]


class RolloutsJob(Job):
    kind: Literal["rollouts"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.PinnedRollouts)]


class ChunkJob(Job):
    kind: Literal["chunk"]
    request: Annotated[dict[str, Any], WrittenFrom(requests.ChunkRequest)]


AnyJob = Annotated[
    ImportJob
    | SurgeryJob
    | TrainingJob
    | VariantJob
    | TryJob
    | GateJob
    | AuditJob
    | RecheckJob
    | RolloutsJob
    | ChunkJob,
    Discriminator("kind"),
]


class Message(BaseModel):
    role: str
    content: str


class Said(BaseModel):
    pack: str
    output: str
    reasoning: str


class Tried(BaseModel):
    """What a `try` job found."""

    prompt: str
    suite: str
    messages: list[Message]
    """As they were asked, with the suite's system prompt."""
    candidate: Said
    production: Said | None


class Worker(View):
    id: str
    host: str
    pid: int
    device: str | None
    jobs: list[str]
    """Those that it is running."""
