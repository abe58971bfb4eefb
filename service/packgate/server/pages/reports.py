"""A report, one of its tasks, and what it can lead to: a waiver, or the next job."""

from collections import defaultdict
from typing import Annotated, Any

from fastapi import Form, Request, Response

from packgate import releases
from packgate.checks.pairs import TaskResult
from packgate.core.errors import Conflict, Invalid
from packgate.data import suites
from packgate.gate import gates, verdicts
from packgate.packs import packs
from packgate.reports import summaries
from packgate.schemas import responses
from packgate.schemas.requests import RolloutRequest, SurgeryRequest, TrainingRequest
from packgate.server.api import jobs as job_routes
from packgate.server.api import packs as pack_routes
from packgate.server.api import waivers as waiver_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.pages import charts, frame, tasks
from packgate.server.pages.packs import is_worth_gating
from packgate.server.pages.tasks import Cell, Filter, TaskFilter
from packgate.storage.registry import Registry

router = frame.router()


def _cells(registry: Registry, report: responses.Report) -> list[Cell]:
    """A task that several checks read is shown as lost if any of them counts it so."""
    with registry.read() as session:
        versions = gates.version(session, report.model, report.gate_version).suites
        named = suites.open_versions(session, registry.store, versions)
    known = {(name, task.id): task for name, suite in named.items() for task in suite.tasks}
    anchors_first = sorted(report.checks, key=lambda check: check["type"] != "anchors")
    results: dict[tuple[str, str], TaskResult] = {}
    for suite, result in verdicts.results(anchors_first):
        results.setdefault((suite, result["id"]), result)
    results |= verdicts.losses(report.all_checks)
    waived = {(one["suite"], one["result"]["id"]): one for one in report.waived}
    results |= {key: one["result"] for key, one in waived.items()}
    # A task that was erased is in no version of its suite.
    return [
        Cell(key[0], known[key], result, waived.get(key)) for key, result in results.items() if key in known
    ]


@router.get("/ui/reports/{id}")
def report_page(request: Request, registry: CurrentRegistry, id: str, asked: Filter) -> Response:
    report = pack_routes.get_report(registry, id)
    cells = _cells(registry, report)
    lost = defaultdict(list)
    for suite, result in summaries.lost_tasks(report):
        lost[suite].append(result["id"])
    with registry.read() as session:
        pack, model = packs.get(session, report.pack), gates.get_model(session, report.model)
        production, _ = packs.production(session, model.name)
        newest = packs.newest_report(session, pack.id, report.kind)
        is_current = (report.gate_version, report.release) == (model.gate_version, model.release)
        return frame.page(
            request,
            "report",
            report=report,
            pack=pack,
            standing=releases.standing(session, pack),
            follows_its_pack=pack.variant and not (production and production.id == pack.parent),
            is_current=is_current and report.kind == "gate",
            newer=newest.id if newest and newest.id != id else None,
            is_worth_gating=is_worth_gating(session, pack),
            approve=gates.rules(session, model.name).approve,
            suites=list(gates.current(session, model.name).suites),
            lost=lost,
            lists_the_holdout=sum(cell.task.split == "holdout" for cell in cells) >= report.holdout["tasks"],
            interval=charts.interval,
            grid=tasks.grid(cells, asked),
        )


@router.get("/ui/reports/{id}/task")
def report_task_page(
    request: Request, registry: CurrentRegistry, id: str, suite: str, task: str, asked: TaskFilter
) -> Response:
    report = pack_routes.get_report(registry, id)
    shown = tasks.one(_cells(registry, report), suite, task, asked)
    sides = _sides(report, shown["cell"])
    return frame.page(request, "task", **shown, sides=sides, within=("reports", id), back="the report")


def _sides(report: responses.Report, cell: Cell) -> list[tuple[str, str | None]]:
    if not report.variant:
        return [("Production", report.production), ("Candidate", report.pack)]
    if report.variant["served"] and (cell.suite, cell.result) not in verdicts.results(report.checks):
        return [("Production's variant", report.variant["served"]), ("Variant", report.pack)]
    return [("Its pack", report.production), ("Variant", report.pack)]


@router.post("/ui/packs/{id}/waivers")
def waiver_form(
    id: str,
    post: frame.Admin,
    suite: Annotated[str, Form()],
    reason: Annotated[str, Form()],
    tasks: Annotated[list[frame.Lines] | None, Form()] = None,
) -> Response:
    if not tasks:
        raise Invalid("Choose at least one task.")
    asked = frame.body(waiver_routes.WaiverRequest, suite=suite, tasks=tasks, reason=reason)
    return frame.see(frame.url("jobs", waiver_routes.waive_tasks(id, asked, post).id))


@router.post("/ui/reports/{id}/next")
def next_form(id: str, post: frame.Submit) -> Response:
    advice = pack_routes.get_report(post.registry, id).next
    if not advice:
        raise Conflict("The report suggests no job.")
    routes: dict[str, Any] = {
        "/surgeries": (job_routes.start_surgery, SurgeryRequest),
        "/training-jobs": (job_routes.start_training, TrainingRequest),
        "/rollouts": (job_routes.start_rollouts, RolloutRequest),
    }
    start, kind = routes[advice["path"]]
    return frame.see(frame.url("jobs", start(post=post, request=frame.body(kind, **advice["body"])).id))
