"""Jobs, and the workers that run them."""

from datetime import datetime
from typing import Any, Literal

from packgate.schemas.checks import Verdict
from packgate.schemas.responses.view import View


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


class Worker(View):
    id: str
    host: str
    pid: int
    device: str | None
    jobs: list[str]
    """Those that it is running."""
