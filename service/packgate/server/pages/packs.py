"""Packs: their family tree, which anchors they lose, and any two side by side."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from fastapi import Request, Response
from sqlmodel import Session, col, select

from packgate import releases
from packgate.data import datasets, suites
from packgate.gate import cache, gates, pairs
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.recipes import Recipe, TrainingRecipe
from packgate.server.api.access import CurrentRegistry
from packgate.server.api.paging import Paging
from packgate.server.pages import frame, reports, tasks
from packgate.server.pages.tasks import Cell, Filter
from packgate.storage.registry import Registry
from packgate.storage.tables import Job, Pack, Report

PACKS_SHOWN = 40
ATTEMPTS_SHOWN = 12
FRAGILE_SHOWN = 100

router = frame.router()


def family(newest_first: list[responses.Pack]) -> Iterator[tuple[int, responses.Pack]]:
    """Each with its depth. The branch that went furthest goes on at its parent's, after the others."""
    ids = {pack.id for pack in newest_first}
    children: dict[str | None, list[responses.Pack]] = {}
    length: Counter[str | None] = Counter()
    for pack in newest_first:
        parent = pack.parent if pack.parent in ids else None
        children.setdefault(parent, []).insert(0, pack)
        length[parent] = max(length[parent], length[pack.id] + 1)
    waiting = [(0, root) for root in reversed(children.get(None, []))]
    while waiting:
        depth, pack = waiting.pop()
        yield depth, pack
        own = sorted(children.get(pack.id, []), key=lambda child: length[child.id])
        for child in reversed(own):
            goes_on = child is own[-1] and length[child.id] > 0
            waiting.append((depth if goes_on else depth + 1, child))


@router.get("/ui/models/{name}/packs")
def packs_page(request: Request, registry: CurrentRegistry, paging: Paging, name: str) -> Response:
    paging.limit = PACKS_SHOWN
    found = paging.of(Pack, responses.Pack, model=name)
    with registry.read() as session:
        gates.get_model(session, name)
        rows = [(depth, pack, _about(session, pack.id)) for depth, pack in family(found.items)]
        tried = select(Report).filter_by(model=name, kind="gate").where(Report.release > 0)
        attempts = session.exec(tried.order_by(col(Report.seq).desc()).limit(ATTEMPTS_SHOWN)).all()[::-1]
        kept = [reports.outline(registry, report.id).anchors for report in attempts]
        losses = Counter(anchor for own in kept for anchor, held in own.items() if not held)
        fragile = {
            "attempts": list(zip(attempts, kept, strict=True)),
            "losses": losses.most_common(FRAGILE_SHOWN),
            "lost": len(losses),
            "anchors": len({anchor for own in kept for anchor in own}),
        }
        return frame.page(request, "packs", name=name, rows=rows, next=found.next, fragile=fragile)


def _about(session: Session, id: str) -> dict[str, Any]:
    pack = packs.get(session, id)
    job = Job.find(session, id=pack.job)
    asked = job.request.get("recipe", {}) if job else {}
    usual = Recipe() if job and job.kind == "surgery" else TrainingRecipe()
    return {
        "recipe": ", ".join(
            f"{name} {value}" for name, value in asked.items() if value != getattr(usual, name, None)
        ),
        "standing": releases.standing(session, pack),
        "report": packs.newest_report(session, id, "gate"),
        "job": job,
        "dataset": datasets.get(session, pack.dataset) if pack.dataset else None,
    }


@router.get("/ui/packs/{id}")
def pack_page(request: Request, registry: CurrentRegistry, id: str) -> Response:
    with registry.read() as session:
        own = session.exec(select(Report).filter_by(pack=id).order_by(col(Report.seq).desc()).limit(50)).all()
        return frame.page(request, "pack", pack=packs.get(session, id), reports=own, **_about(session, id))


def _side_by_side(registry: Registry, first: str, second: str) -> tuple[list[Cell], dict[str, int]]:
    """On the gate's tasks of today, from the answers that workers have stored. Also how many each lacks."""
    with registry.read() as session:
        both = [packs.get(session, id) for id in (first, second)]
        named = [suites.get(session, name) for name in gates.rules(session, both[1].model).own_suites]
        opened = [suites.opened(registry.store, suite) for suite in named]
        asked = [(suite.name, task, cache.question(suite, task)) for suite in opened for task in suite.tasks]
        keys = [key for *_, key in asked]
        old, new = ({key: one for key, _, one in cache.cached(session, pack.digest, keys)} for pack in both)

    cells = [
        Cell(
            suite,
            task,
            {"id": task.id, "production": pairs.answer(old[key]), "candidate": pairs.answer(new[key])},
        )
        for suite, task, key in asked
        if key in old and key in new
    ]
    return cells, {id: sum(key not in own for key in keys) for id, own in ((first, old), (second, new))}


@router.get("/ui/compare")
def choose_form(first: str, second: str) -> Response:
    return frame.see(frame.url("compare", first, second))


@router.get("/ui/compare/{first}/{second}")
def compare_page(
    request: Request, registry: CurrentRegistry, first: str, second: str, asked: Filter
) -> Response:
    cells, lacking = _side_by_side(registry, first, second)
    return frame.page(
        request, "compare", first=first, second=second, grid=tasks.grid(cells, asked), lacking=lacking
    )


@router.get("/ui/compare/{first}/{second}/task")
def compared_task_page(
    request: Request, registry: CurrentRegistry, first: str, second: str, suite: str, task: str
) -> Response:
    shown = tasks.one(_side_by_side(registry, first, second)[0], suite, task)
    sides, within = [("First", first), ("Second", second)], ("compare", first, second)
    return frame.page(request, "task", **shown, sides=sides, within=within, back="the comparison")
