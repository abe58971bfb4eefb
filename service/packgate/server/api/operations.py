"""Routes for those who run it: health, metrics, workers, and the record of changes."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_LATEST
from pydantic import BaseModel
from sqlmodel import select

from packgate.jobs import workers
from packgate.schemas import responses
from packgate.server.api import metrics, problems
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.paging import Page, Paging
from packgate.storage.tables import Change, Model

router = APIRouter(tags=["operations"])
_ANY_MODEL = select(Model.seq).limit(1)


class Health(BaseModel):
    status: Literal["ok"]


class Readiness(Health):
    store: Literal["ok", "down"]
    broker: Literal["ok", "down"]


@router.get("/healthz")
async def health() -> Health:
    return Health(status="ok")


@router.get("/readyz", responses={503: {"model": problems.Problem}})
async def readiness(request: Request, registry: CurrentRegistry) -> Readiness:
    """Ready while the database answers. Reading production and rolling back need no other part."""
    await registry.first_row(_ANY_MODEL)
    parts = {part: "ok" if up else "down" for part, up in _parts(request).items()}
    return Readiness.model_validate({"status": "ok", **parts})


def _parts(request: Request) -> dict[str, bool]:
    return {part: request.app.state.working.get(part, False) for part in ("store", "broker")}


@router.get("/metrics", dependencies=[needs("read")], response_class=PlainTextResponse)
def get_metrics(request: Request, registry: CurrentRegistry) -> Response:
    with registry.read() as session:
        return Response(metrics.exposition(session, _parts(request)), media_type=CONTENT_TYPE_LATEST)


@router.get("/workers", dependencies=[needs("read")])
def list_workers(registry: CurrentRegistry) -> Page[responses.Worker]:
    """Those that are alive."""
    with registry.read() as session:
        found = [
            responses.Worker(**worker.model_dump(), jobs=jobs) for worker, jobs in workers.alive(session)
        ]
    return Page(items=found, next=None)


@router.get("/changes", dependencies=[needs("admin")])
def list_changes(paging: Paging, subject: str | None = None) -> Page[responses.Change]:
    """Who changed a gate, the alias, a token, a webhook, an endpoint or a pin, and when gc ran."""
    return paging.of(Change, responses.Change, subject=subject)
