"""Models: what is production, how it got there, and the way back. Also a new model and its first pack."""

from typing import Annotated, Any

from fastapi import Form, Request, Response
from sqlmodel import Session, col, select

from packgate import releases
from packgate.core.errors import Conflict, Invalid
from packgate.core.spec import Name
from packgate.gate import gates
from packgate.packs import packs, variants
from packgate.schemas import responses
from packgate.schemas.requests import ImportRequest
from packgate.server.api import jobs as job_routes
from packgate.server.api import models as model_routes
from packgate.server.api import packs as pack_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.api.paging import Paging
from packgate.server.api.threads import run_urgent
from packgate.server.pages import attention, charts, frame, scores, suites
from packgate.storage.store import Store
from packgate.storage.tables import UNFINISHED, Job, Model, Release

RELEASES_SHOWN = 20

router = frame.router()


def _now(session: Session, model: Model) -> dict[str, Any]:
    unfinished = select(Job).filter_by(model=model.name, parent=None).where(col(Job.status).in_(UNFINISHED))
    return {
        "name": model.name,
        "description": model.description,
        "labels": model.labels,
        "release": Release.find(session, model=model.name, number=model.release),
        "jobs": session.exec(unfinished.order_by(col(Job.seq)).limit(10)).all(),
    }


@router.get("/")
def home_page(request: Request, registry: CurrentRegistry, paging: Paging) -> Response:
    found = paging.of(Model, responses.ModelSummary)
    if len(found.items) == 1 and paging.cursor is None:
        return model_page(request, registry, paging, found.items[0].name)
    with registry.read() as session:
        models = [gates.get_model(session, one.name) for one in found.items]
        notices = [notice for model in models for notice in attention.of_model(session, model)]
        return frame.page(
            request,
            "models",
            notices=notices + attention.of_installation(session, request.state.caller),
            models=[_now(session, model) for model in models],
            has_suites=bool(models or suites.newest(session)),
            next=found.next,
        )


@router.get("/ui/models/{name}")
def model_page(request: Request, registry: CurrentRegistry, paging: Paging, name: str) -> Response:
    paging.limit = RELEASES_SHOWN
    history = paging.of(Release, responses.Release, model=name)
    with registry.read() as session:
        model = gates.get_model(session, name)
        across = scores.across(session, registry.store, name, history.items[::-1])
        lines = {
            what: charts.line([(score.release, score.value) for score in own], at_most=1)
            for what, own in across.items()
        }
        target = releases.last_good(session, name)
        recent = select(Job).filter_by(model=name, parent=None).order_by(col(Job.seq).desc()).limit(8)
        notices = attention.of_model(session, model)
        return frame.page(
            request,
            "model",
            notices=notices + attention.of_installation(session, request.state.caller),
            model=_now(session, model),
            production=_why_production(session, registry.store, model),
            gate=gates.current(session, name),
            history=history,
            scores=across,
            lines=lines,
            target=target and packs.get(session, target.pack),
            ended=[job for job in session.exec(recent) if job.finished_at],
        )


def _why_production(session: Session, store: Store, model: Model) -> dict[str, Any] | None:
    release = Release.find(session, model=model.name, number=model.release)
    if not release:
        return None
    report = packs.get_report(session, release.report)
    return {
        "report": report,
        "brief": scores.brief(store, report),
        "promoted_by": Job.find(session, pack=release.pack, report=report.id, promoted=True),
        "variants": variants.released(session, release.pack),
    }


@router.post("/ui/models/{name}/rollback")
async def rollback_form(
    name: Name,
    leave: Annotated[str, Form(max_length=200)],
    to: Annotated[str, Form(max_length=200)],
    reason: Annotated[str, Form(max_length=2000)],
    post: frame.ByHand,
) -> Response:
    asked = pack_routes.RollbackRequest.model_validate(
        {"model": name, "from": leave, "to": to, "reason": reason}
    )
    await run_urgent(pack_routes.roll_back, asked, post)
    return frame.see(frame.url("models", name))


@router.get("/ui/new-model")
def new_model_page(request: Request, registry: CurrentRegistry, suite: str = "") -> Response:
    with registry.read() as session:
        return frame.page(request, "new_model", suites=suites.newest(session), chosen=suite)


@router.post("/ui/new-model")
def new_model_form(
    post: frame.Admin, name: Annotated[Name, Form()], suites: Annotated[list[str] | None, Form()] = None
) -> Response:
    if not suites:
        raise Invalid("Choose at least one suite.")
    with post.registry.read() as session:
        if Model.find(session, name=name):  # the route would replace its gate
            raise Conflict(f"There is a model {name!r} already.")
    asked = frame.body(model_routes.ModelRequest, suites=suites)
    model_routes.put_model(post.registry, name, asked, post.caller)
    return frame.see(frame.url("models", name))


@router.post("/ui/models/{name}/import")
def import_form(
    name: str,
    post: frame.Submit,
    source: Annotated[str, Form()],
    max_new_tokens: Annotated[int | None, Form()] = None,
) -> Response:
    decoding = {} if max_new_tokens is None else {"max_new_tokens": max_new_tokens}
    asked = frame.body(ImportRequest, model=name, source=source.strip(), decoding=decoding)
    return frame.see(frame.url("jobs", job_routes.import_pack(asked, post).id))
