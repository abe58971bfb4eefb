"""Jobs: the list, and one as it runs."""

import json
from typing import Any

from fastapi import Request, Response
from sqlmodel import Session, col, func, select

from packgate import releases
from packgate.jobs import jobs, workers
from packgate.packs import packs
from packgate.schemas import responses
from packgate.server.api import jobs as job_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.api.paging import Paging
from packgate.server.pages import charts, datasets, frame
from packgate.storage.registry import Registry
from packgate.storage.tables import Change, Job, Model, Progress, now

POINTS = 400
STATUSES = ("queued", "running", "succeeded", "failed", "cancelled")

router = frame.router()


@router.get("/ui/jobs")
def jobs_page(
    request: Request, registry: CurrentRegistry, paging: Paging, model: str = "", status: str = ""
) -> Response:
    found = paging.of(Job, responses.Job, model=model or None, status=status or None)
    with registry.read() as session:
        choices = {"model": session.exec(select(Model.name).order_by(Model.name)).all(), "status": STATUSES}
    return frame.page(request, "jobs", found=found, choices=choices, asked={"model": model, "status": status})


@router.get("/ui/jobs/{id}")
def job_page(request: Request, registry: CurrentRegistry, id: str) -> Response:
    with registry.read() as session:
        job = jobs.get(session, id)
        own = select(Progress).filter_by(job=id).order_by(col(Progress.seq).desc())
        without_counts = own.where(col(Progress.data)["done"].as_integer().is_(None))
        log = list(reversed(session.exec(without_counts.limit(200)).all()))
        return frame.page(
            request,
            "job",
            job=job,
            standing=releases.standing(session, packs.get(session, job.pack)) if job.pack else None,
            passed=job.report and packs.get_report(session, job.report).passed,
            dataset=datasets.of_job(session, job),
            cancellation=_cancellation(session, job),
            tried=job_routes.get_answers(registry, id) if job.kind == "try" and job.output else None,
            log=log,
            stages=_stages(job, log),
            progress=None if job.finished_at else _progress(list(session.exec(own.limit(30)))),
            losses=charts.line(_losses(registry, session, job)),
            no_worker=job.status == "queued" and not workers.alive(session),
        )


def _cancellation(session: Session, job: Job) -> Change | None:
    if job.status != "cancelled":
        return None
    cancellations = select(Change).filter_by(subject=job.model, action="job.cancelled")
    return session.exec(cancellations.where(col(Change.detail)["job"].as_string() == job.id)).first()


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
def cancel_form(id: str, post: frame.Submit) -> Response:
    return frame.see(frame.url("jobs", job_routes.cancel_job(id, post).id))
