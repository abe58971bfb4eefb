"""A report, one of its tasks, and the two things that it can lead to."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, Any

from fastapi import Request, Response

from packgate import releases
from packgate.core.errors import Conflict
from packgate.data import suites
from packgate.gate import gates
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.requests import RolloutRequest, SurgeryRequest, TrainingRequest
from packgate.server.api import jobs as job_routes
from packgate.server.api import packs as pack_routes
from packgate.server.api.access import CurrentRegistry, Post
from packgate.server.pages import charts, frame, tasks
from packgate.server.pages.tasks import Cell, Filter
from packgate.storage.registry import Registry

router = frame.router()


@dataclass(frozen=True)
class Outline:
    """The little of a report that pages about many reports need."""

    scores: dict[str, float]
    anchors: dict[tuple[str, str], bool]  # whether each was kept


@lru_cache(maxsize=64)
def outline(registry: Registry, id: str) -> Outline:
    scores: dict[str, float] = {}
    anchors: dict[tuple[str, str], bool] = {}
    for check in _whole(registry, id).checks:
        if check["type"] == "compare":
            scores[f"{check['suite']} holdout, {check['metric']}"] = check["candidate"]
        elif check["type"] == "floor":
            where = " ".join(filter(None, [check["suite"], check["split"], check["tag"]]))
            scores[f"{where}, {check['metric']}"] = check["candidate"]
        elif check["type"] == "anchors" and check["results"]:
            passed = len(check["kept"]) + len(check["fixed"])
            scores[f"{check['suite']} train, passed"] = passed / len(check["results"])
            anchors |= {(check["suite"], id): True for id in check["kept"]}
            anchors |= {(check["suite"], id): False for id in check["lost"]}
    return Outline(scores, anchors)


def _whole(registry: Registry, id: str) -> responses.Report:
    with registry.read() as session:
        report = packs.get_report(session, id)
    return packs.whole(registry.store, report)


def _cells(registry: Registry, report: responses.Report) -> list[Cell]:
    """A task that several checks read is shown as the first of them found it."""
    with registry.read() as session:
        versions = gates.version(session, report.model, report.gate_version).suites
        named = suites.open_versions(session, registry.store, versions)
    known = {name: {task.id: task for task in suite.tasks} for name, suite in named.items()}
    found: dict[tuple[str, str], Cell] = {}
    for check in sorted(report.checks, key=lambda check: check["type"] != "anchors"):
        if suite := check["suite"]:
            for result in check["results"]:
                found.setdefault((suite, result["id"]), Cell(suite, known[suite][result["id"]], result))
    return list(found.values())


@router.get("/ui/reports/{id}")
def report_page(request: Request, registry: CurrentRegistry, id: str, asked: Filter) -> Response:
    report = _whole(registry, id)
    with registry.read() as session:
        pack, model = packs.get(session, report.pack), gates.get_model(session, report.model)
        standing = releases.standing(session, pack)
    is_current = (report.gate_version, report.release) == (model.gate_version, model.release)
    return frame.page(
        request,
        "report",
        report=report,
        standing=standing,
        waiting=report.kind == "gate" and is_current and standing == "waiting",
        stale=standing == "passed earlier",
        interval=charts.interval,
        grid=tasks.grid(_cells(registry, report), asked),
    )


@router.get("/ui/reports/{id}/task")
def report_task_page(request: Request, registry: CurrentRegistry, id: str, suite: str, task: str) -> Response:
    report = _whole(registry, id)
    sides = [("Production", report.production), ("Candidate", report.pack)]
    shown = tasks.one(_cells(registry, report), suite, task)
    return frame.page(request, "task", **shown, sides=sides, within=("reports", id), back="the report")


@router.post("/ui/packs/{id}/promote")
def promote_form(id: str, post: Annotated[Post, frame.posting("release")]) -> Response:
    return frame.see(frame.url("models", pack_routes.promote(id, post).model))


@router.post("/ui/packs/{id}/gate")
def gate_form(id: str, post: Annotated[Post, frame.posting("submit")]) -> Response:
    return frame.see(frame.url("jobs", job_routes.gate_pack(id, post).id))


@router.post("/ui/reports/{id}/next")
def next_form(id: str, post: Annotated[Post, frame.posting("submit")]) -> Response:
    advice = _whole(post.registry, id).next
    if not advice:
        raise Conflict("The report suggests no job.")
    routes: dict[str, Any] = {
        "/surgeries": (job_routes.start_surgery, SurgeryRequest),
        "/training-jobs": (job_routes.start_training, TrainingRequest),
        "/rollouts": (job_routes.start_rollouts, RolloutRequest),
    }
    start, kind = routes[advice["path"]]
    return frame.see(frame.url("jobs", start(post=post, request=kind.model_validate(advice["body"])).id))
