"""Routes for packs, their reports and files, and the production alias."""

import asyncio
import time
from typing import Annotated, Literal

from fastapi import APIRouter, Header, Query, Response
from fastapi.responses import FileResponse
from pydantic import Field
from sqlmodel import Session, select

from packgate import packs, releases
from packgate.api import views
from packgate.api.access import Here, Post, needs, posting
from packgate.api.paging import Page, Paging
from packgate.errors import NotFound
from packgate.registry import Registry
from packgate.spec import Name, Spec
from packgate.store import File
from packgate.tables import Pack, Release, Report

POLL_SECONDS = 0.05

router = APIRouter(tags=["packs and releases"])
ByHand = Annotated[Post, posting("release")]


class PromoteRequest(Spec):
    reason: str | None = Field(None, max_length=2000)


class RollbackRequest(PromoteRequest):
    model: Name = "default"
    leave: str = Field(alias="from", max_length=200)
    """The pack that is production now, so that a double click cannot go back twice."""
    to: str | None = Field(None, max_length=200)


@router.get("/packs/production", dependencies=[needs("read")], response_model=views.Production)
async def get_production(
    registry: Here,
    model: str = "default",
    wait: Annotated[float, Query(ge=0, le=300)] = 0,
    if_none_match: Annotated[str | None, Header()] = None,
) -> Response:
    """With `wait`, it answers when the alias is no longer what If-None-Match, or its own first look, saw."""
    deadline = time.monotonic() + wait
    pack, release, etag = _production(registry, model)
    known = etag if if_none_match is None else if_none_match
    while etag in known and time.monotonic() < deadline:
        await asyncio.sleep(POLL_SECONDS)
        pack, release, etag = _production(registry, model)
    if pack is None:
        raise NotFound(f"The model {model!r} has no production yet.")
    headers = {"ETag": etag, "Cache-Control": "no-cache"}
    if if_none_match and (etag in if_none_match or if_none_match == "*"):
        return Response(status_code=304, headers=headers)
    body = views.Production(**pack.model_dump(), release=release).model_dump_json()
    return Response(body, headers=headers, media_type="application/json")


def _production(registry: Registry, model: str) -> tuple[Pack | None, int, str]:
    with registry.read() as session:
        pack, release = packs.production(session, model)
    return pack, release, f'"{release}-{pack.digest if pack else None}"'


@router.post("/packs/production/rollback")
def roll_back(request: RollbackRequest, post: ByHand) -> views.Release:
    def act(session: Session) -> Release:
        return releases.roll_back(
            session, request.model, request.leave, request.to, post.actor, request.reason
        )

    return post.once(request.model_dump(), views.Release, act)


@router.post("/packs/{id}/promote")
def promote(id: str, post: ByHand, request: PromoteRequest | None = None) -> views.Release:
    """Needs a passing report for the current gate version and release."""
    reason = request.reason if request else None

    def act(session: Session) -> Release:
        return releases.promote(session, packs.get(session, id), post.actor, reason)

    return post.once(reason, views.Release, act)


@router.get("/releases", dependencies=[needs("read")])
def list_releases(paging: Paging, model: str = "default") -> Page[views.Release]:
    return paging.of(Release, views.Release, model=model)


@router.get("/packs", dependencies=[needs("read")])
def list_packs(paging: Paging, model: str | None = None) -> Page[views.Pack]:
    return paging.of(Pack, views.Pack, model=model)


@router.get("/packs/{id}", dependencies=[needs("read")])
def get_pack(registry: Here, id: str) -> views.Pack:
    with registry.read() as session:
        return views.Pack.model_validate(packs.get(session, id))


@router.get("/packs/{id}/report", dependencies=[needs("read")])
def get_newest_report(
    registry: Here, id: str, kind: Literal["gate", "audit", "recheck"] = "gate"
) -> views.Report:
    with registry.read() as session:
        report = packs.newest_report(session, packs.get(session, id).id, kind)
    return _whole(registry, report, f"The pack {id} has no {kind} report yet.")


@router.get("/packs/{id}/training", dependencies=[needs("read")], response_class=FileResponse)
def get_training_record(registry: Here, id: str) -> FileResponse:
    """The loss at each step, the steps reached and planned, and where the loss was not finite."""
    with registry.read() as session:
        if not (record := packs.get(session, id).training):
            raise NotFound(f"The pack {id} was imported, and not trained here.")
    return FileResponse(registry.store.path(record), media_type="application/json")


@router.get("/reports", dependencies=[needs("read")])
def list_reports(
    paging: Paging, model: str | None = None, pack: str | None = None
) -> Page[views.ReportSummary]:
    return paging.of(Report, views.ReportSummary, model=model, pack=pack)


@router.get("/reports/{id}", dependencies=[needs("read")])
def get_report(registry: Here, id: str) -> views.Report:
    with registry.read() as session:
        report = session.exec(select(Report).where(Report.id == id)).first()
    return _whole(registry, report, f"There is no report {id!r}.")


def _whole(registry: Registry, report: Report | None, missing: str) -> views.Report:
    if report is None:
        raise NotFound(missing)
    return views.Report(**report.model_dump(), **packs.findings(registry.store, report))


@router.get("/packs/{id}/files/{path:path}", dependencies=[needs("read")], response_class=FileResponse)
def download_pack_file(registry: Here, id: str, path: str) -> FileResponse:
    with registry.read() as session:
        return _download(registry, packs.get(session, id).files, path)


@router.get("/packs/{id}/adapter/{path:path}", dependencies=[needs("read")], response_class=FileResponse)
def download_adapter_file(registry: Here, id: str, path: str) -> FileResponse:
    with registry.read() as session:
        return _download(registry, packs.get(session, id).adapter, path)


def _download(registry: Registry, manifest: list[File], path: str) -> FileResponse:
    """The path is only looked up in the manifest, and never reaches the file system."""
    if not (file := next((file for file in manifest if file["path"] == path), None)):
        raise NotFound(f"The pack has no file {path!r}.")
    headers = {"ETag": f'"{file["sha256"]}"'}
    return FileResponse(
        registry.store.path(file["sha256"]), headers=headers, media_type="application/octet-stream"
    )
