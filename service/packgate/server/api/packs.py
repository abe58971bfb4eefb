"""Routes for packs, their reports and files, and the production alias."""

from typing import Annotated, Literal

from fastapi import APIRouter, Response
from pydantic import Field
from sqlmodel import Session, col

from packgate import releases
from packgate.core.errors import NotFound
from packgate.core.spec import Name, Spec
from packgate.packs import packs, variants
from packgate.schemas import responses
from packgate.schemas.responses.packs import Variant
from packgate.schemas.responses.training import TrainingRecord
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.downloads import StoredFile, documented
from packgate.server.api.notes import LabelFilter, with_labels
from packgate.server.api.paging import Page, Paging
from packgate.server.api.threads import run_urgent
from packgate.server.auth.serving import readable_pack
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Pack, Release, Report

router = APIRouter(tags=["packs and releases"])
Reader = Annotated[Caller, needs("read", "serve")]
ByHand = Annotated[Post, posting("release")]


class PromoteRequest(Spec):
    reason: str | None = Field(None, max_length=2000)


class RollbackRequest(PromoteRequest):
    model: Name = "default"
    leave: str = Field(alias="from", max_length=200)
    """The pack that is production now, so that a double click cannot go back twice."""
    to: str | None = Field(None, max_length=200)


@router.post("/packs/production/rollback", name="roll_back")
async def roll_back_urgently(request: RollbackRequest, post: ByHand) -> responses.Release:
    return await run_urgent(roll_back, request, post)


def roll_back(request: RollbackRequest, post: Post) -> responses.Release:
    def act(session: Session) -> Release:
        return releases.roll_back(
            session, request.model, request.leave, request.to, post.actor, request.reason
        )

    return post.once(request.model_dump(), responses.Release, act)


@router.post("/packs/{id}/promote")
def promote(id: str, post: ByHand, request: PromoteRequest | None = None) -> responses.Release:
    """Needs a passing report for the current gate version and release."""
    reason = request.reason if request else None

    def act(session: Session) -> Release:
        return releases.promote(session, packs.get(session, id), post.actor, reason)

    return post.once(reason, responses.Release, act)


@router.get("/releases", dependencies=[needs("read", "serve")])
def list_releases(paging: Paging, model: str = "default") -> Page[responses.Release]:
    return paging.of(Release, responses.Release, model=model)


@router.get("/packs", dependencies=[needs("read")])
def list_packs(paging: Paging, model: str | None = None, label: LabelFilter = None) -> Page[responses.Pack]:
    """Without their variants."""
    return paging.of(
        Pack, responses.Pack, col(Pack.variant).is_(None), *with_labels(Pack, label), model=model
    )


@router.get("/packs/{id}")
def get_pack(registry: CurrentRegistry, caller: Reader, id: str) -> responses.Pack:
    with registry.read() as session:
        return responses.Pack.model_validate(readable_pack(session, caller, id))


@router.get("/packs/{id}/variants")
def list_variants(registry: CurrentRegistry, caller: Reader, id: str) -> list[Variant]:
    """Oldest first. The scope `serve` sees only those that are served."""
    with registry.read() as session:
        pack = readable_pack(session, caller, id)
        served = variants.served(session, pack).values()
        reports = [(one, packs.newest_report(session, one.id, "gate")) for one in variants.of(session, pack)]
    return [
        Variant(**variant.model_dump(), verdict=report and report.verdict, served=variant in served)
        for variant, report in reports
        if caller.may("read") or variant in served
    ]


@router.get("/packs/{id}/report", dependencies=[needs("read")])
def get_newest_report(
    registry: CurrentRegistry, id: str, kind: Literal["gate", "audit", "recheck"] = "gate"
) -> responses.Report:
    with registry.read() as session:
        report = packs.newest_report(session, packs.get(session, id).id, kind)
    if not report:
        raise NotFound(f"The pack {id} has no {kind} report yet.")
    return packs.whole(registry.store, report)


@router.get("/packs/{id}/training", dependencies=[needs("read")], response_model=TrainingRecord)
def get_training_record(registry: CurrentRegistry, id: str) -> Response:
    """The loss at each step, the steps reached and planned, and where the loss was not finite."""
    with registry.read() as session:
        record = packs.get(session, id).training
    if not record:
        raise NotFound(f"The pack {id} was imported, and not trained here.")
    return StoredFile(record, "application/json")


@router.get("/reports", dependencies=[needs("read")])
def list_reports(
    paging: Paging, model: str | None = None, pack: str | None = None
) -> Page[responses.ReportSummary]:
    return paging.of(Report, responses.ReportSummary, model=model, pack=pack)


@router.get("/reports/{id}", dependencies=[needs("read")])
def get_report(registry: CurrentRegistry, id: str) -> responses.Report:
    with registry.read() as session:
        report = packs.get_report(session, id)
    return packs.whole(registry.store, report)


@router.get("/packs/{id}/files/{path:path}", **documented())
def download_pack_file(registry: CurrentRegistry, caller: Reader, id: str, path: str) -> Response:
    with registry.read() as session:
        pack = readable_pack(session, caller, id)
    return StoredFile(packs.file(pack, path)["sha256"])


@router.get("/packs/{id}/adapter/{path:path}", **documented())
def download_adapter_file(registry: CurrentRegistry, caller: Reader, id: str, path: str) -> Response:
    with registry.read() as session:
        pack = readable_pack(session, caller, id)
    return StoredFile(packs.file(pack, path, adapter=True)["sha256"])


@router.put("/packs/{id}/pin")
def pin_pack(
    registry: CurrentRegistry, id: str, caller: Annotated[Caller, needs("release")]
) -> responses.Pack:
    """`packgate gc` keeps a pinned pack's weights."""
    with registry.write() as session:
        return responses.Pack.model_validate(packs.pin(session, id, True, caller.name))


@router.delete("/packs/{id}/pin")
def unpin_pack(
    registry: CurrentRegistry, id: str, caller: Annotated[Caller, needs("release")]
) -> responses.Pack:
    with registry.write() as session:
        return responses.Pack.model_validate(packs.pin(session, id, False, caller.name))
