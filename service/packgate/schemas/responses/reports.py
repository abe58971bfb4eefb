"""Reports."""

from typing import Any, Literal

from packgate.schemas.checks import Verdict
from packgate.schemas.responses.view import View
from packgate.schemas.roles import Loop as Roles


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
