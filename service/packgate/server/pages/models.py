"""Models: what is production, how it got there, and the way back."""

from typing import Annotated, Any

from fastapi import Form, Request, Response
from sqlmodel import Session, col, select

from packgate import releases
from packgate.core.spec import Name
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas import responses
from packgate.server.api import packs as pack_routes
from packgate.server.api.access import CurrentRegistry, Post
from packgate.server.api.paging import Paging
from packgate.server.api.threads import run_urgent
from packgate.server.pages import charts, frame, reports
from packgate.storage.tables import UNFINISHED, Job, Model, Release

RELEASES_SHOWN = 20

router = frame.router()


def _now(session: Session, model: Model | responses.ModelSummary) -> dict[str, Any]:
    unfinished = select(Job).filter_by(model=model.name, parent=None).where(col(Job.status).in_(UNFINISHED))
    return {
        "name": model.name,
        "release": Release.find(session, model=model.name, number=model.release),
        "jobs": session.exec(unfinished.order_by(col(Job.seq)).limit(10)).all(),
    }


@router.get("/")
def home_page(request: Request, registry: CurrentRegistry, paging: Paging) -> Response:
    found = paging.of(Model, responses.ModelSummary)
    if len(found.items) == 1 and paging.cursor is None:
        return model_page(request, registry, paging, found.items[0].name)
    with registry.read() as session:
        return frame.page(
            request, "models", models=[_now(session, one) for one in found.items], next=found.next
        )


@router.get("/ui/models/{name}")
def model_page(request: Request, registry: CurrentRegistry, paging: Paging, name: str) -> Response:
    paging.limit = RELEASES_SHOWN
    history = paging.of(Release, responses.Release, model=name)
    scores: dict[str, list[tuple[int, float]]] = {}
    for release in reversed(history.items):
        for what, score in reports.outline(registry, release.report).scores.items():
            scores.setdefault(what, []).append((release.number, score))
    with registry.read() as session:
        target = releases.last_good(session, name)
        recent = select(Job).filter_by(model=name, parent=None).order_by(col(Job.seq).desc()).limit(8)
        return frame.page(
            request,
            "model",
            model=_now(session, gates.get_model(session, name)),
            gate=gates.current(session, name),
            history=history,
            scores={what: (own, charts.line(own, at_most=1)) for what, own in scores.items()},
            target=target and packs.get(session, target.pack),
            ended=[job for job in session.exec(recent) if job.finished_at],
        )


@router.post("/ui/models/{name}/rollback")
async def rollback_form(
    name: Name,
    leave: Annotated[str, Form(max_length=200)],
    to: Annotated[str, Form(max_length=200)],
    reason: Annotated[str, Form(max_length=2000)],
    post: Annotated[Post, frame.posting("release")],
) -> Response:
    asked = pack_routes.RollbackRequest.model_validate(
        {"model": name, "from": leave, "to": to, "reason": reason}
    )
    await run_urgent(pack_routes.roll_back, asked, post)
    return frame.see(frame.url("models", name))
