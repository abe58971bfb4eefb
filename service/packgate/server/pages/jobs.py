"""Jobs: the list, one as it runs, and the form that starts a surgery."""

import json
from typing import Annotated, Any

from fastapi import Form, Request, Response
from pydantic import ValidationError
from sqlmodel import Session, col, func, select

from packgate.core.errors import Invalid, PackgateError, describe
from packgate.gate import gates
from packgate.jobs import jobs, workers
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.requests import SurgeryRequest
from packgate.server.api import jobs as job_routes
from packgate.server.api.access import CurrentRegistry, Post
from packgate.server.api.paging import Paging
from packgate.server.pages import charts, frame
from packgate.storage.registry import Registry
from packgate.storage.tables import Dataset, Job, Progress, now

POINTS = 400

router = frame.router()
Submit = Annotated[Post, frame.posting("submit")]


@router.get("/ui/jobs")
def jobs_page(request: Request, paging: Paging, model: str | None = None) -> Response:
    return frame.page(request, "jobs", found=paging.of(Job, responses.Job, model=model), model=model)


@router.get("/ui/jobs/{id}")
def job_page(request: Request, registry: CurrentRegistry, id: str) -> Response:
    with registry.read() as session:
        job = jobs.get(session, id)
        own = select(Progress).filter_by(job=id).order_by(col(Progress.seq).desc())
        log = session.exec(own.where(col(Progress.data)["done"].as_integer().is_(None)).limit(200)).all()[
            ::-1
        ]
        return frame.page(
            request,
            "job",
            job=job,
            log=log,
            stages=_stages(job, list(log)),
            progress=None if job.finished_at else _progress(list(session.exec(own.limit(30)))),
            losses=charts.line(_losses(registry, session, job)),
            no_worker=job.status == "queued" and not workers.alive(session),
        )


def _stages(job: Job, log: list[Progress]) -> dict[str, float]:
    """The seconds spent in each."""
    spent: dict[str, float] = {}
    for row, until in zip(
        log, [*(row.created_at for row in log[1:]), job.finished_at or now()], strict=False
    ):
        if row.data["status"] == "running" and (stage := row.data["stage"]):
            spent[stage] = spent.get(stage, 0) + (until - row.created_at).total_seconds()
    return spent


def _progress(newest_first: list[Progress]) -> dict[str, Any] | None:
    """The time left is that of the step in hand, at its recent pace."""
    if not newest_first or "done" not in (latest := (last := newest_first[0]).data):
        return None
    first = last
    for row in newest_first[1:]:
        if row.data.get("what") != latest["what"] or not 0 < row.data["done"] < first.data["done"]:
            break
        first = row
    done, seconds = latest["done"] - first.data["done"], (last.created_at - first.created_at).total_seconds()
    return latest | {"left": (latest["total"] - latest["done"]) * seconds / done if done else None}


def _losses(registry: Registry, session: Session, job: Job) -> list[tuple[float, float]]:
    if job.pack and (pack := packs.get(session, job.pack)).job == job.id and pack.training:
        losses = list(enumerate(json.loads(registry.store.path(pack.training).read_bytes())["losses"], 1))
        return [*losses[:: len(losses) // POINTS + 1], *losses[-1:]]
    rows = session.exec(select(func.count()).where(Progress.job == job.id)).one()
    some = select(Progress.data).where(Progress.job == job.id, col(Progress.seq) % (rows // POINTS + 1) == 0)
    by_step = {
        data["done"]: data["loss"]
        for data in session.exec(some.order_by(col(Progress.seq)))
        if "loss" in data
    }
    return sorted(by_step.items())


@router.post("/ui/jobs/{id}/cancel")
def cancel_form(id: str, post: Submit) -> Response:
    return frame.see(frame.url("jobs", job_routes.cancel_job(id, post).id))


@router.get("/ui/models/{name}/surgery")
def surgery_page(request: Request, registry: CurrentRegistry, name: str) -> Response:
    return _surgery_form(request, registry, name, 200, {"promote": True}, None)


def _surgery_form(
    request: Request, registry: Registry, name: str, status: int, sent: dict[str, Any], error: object
) -> Response:
    with registry.read() as session:
        uploaded = select(Dataset.name).where(~col(Dataset.name).startswith("job_", autoescape=True))
        names = dict.fromkeys(session.exec(uploaded.order_by(col(Dataset.seq).desc()).limit(200)))
        facts = {"suites": gates.rules(session, name).own_suites, "datasets": names}
    return frame.page(request, "surgery", status, **facts, name=name, sent=sent, error=error)


@router.post("/ui/models/{name}/surgery")
def surgery_form(
    request: Request,
    name: str,
    post: Submit,
    suites: Annotated[list[str] | None, Form()] = None,
    spare: Annotated[str, Form()] = "",
    recipe: Annotated[str, Form()] = "",
    promote: Annotated[bool, Form()] = False,
) -> Response:
    sent = {"suites": suites or [], "spare": spare or None, "recipe": recipe, "promote": promote}
    try:
        job = job_routes.start_surgery(post, _surgery_request(name, sent))
    except PackgateError as error:
        return _surgery_form(request, post.registry, name, error.status, sent, error)
    return frame.see(frame.url("jobs", job.id))


def _surgery_request(model: str, sent: dict[str, Any]) -> SurgeryRequest:
    if not sent["suites"]:
        raise Invalid("Choose at least one suite.")
    try:
        return SurgeryRequest(**sent | {"model": model, "recipe": json.loads(sent["recipe"].strip() or "{}")})
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from error
    except (ValueError, RecursionError) as error:
        raise Invalid(f"The recipe is not JSON: {error}") from error
