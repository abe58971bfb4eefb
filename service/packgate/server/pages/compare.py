"""Any two packs, side by side."""

from fastapi import Request, Response
from sqlmodel import Session

from packgate import releases
from packgate.gate import side_by_side
from packgate.gate.side_by_side import SideBySide
from packgate.packs import packs
from packgate.server.api.access import CurrentRegistry
from packgate.server.pages import frame, tasks
from packgate.server.pages.packs import is_worth_gating
from packgate.server.pages.tasks import Cell, Filter, TaskFilter
from packgate.storage.tables import Pack

router = frame.router()


@router.get("/ui/compare")
def choose_form(first: str, second: str) -> Response:
    return frame.see(frame.url("compare", first, second))


@router.get("/ui/compare/{first}/{second}")
def compare_page(
    request: Request, registry: CurrentRegistry, first: str, second: str, asked: Filter
) -> Response:
    with registry.read() as session:
        both = packs.get(session, first), packs.get(session, second)
        found = side_by_side.compare(session, registry.store, *both)
        return frame.page(
            request,
            "compare",
            first=first,
            second=second,
            model=both[1].model,
            found=found,
            to_gate=_to_gate(session, both, found),
            grid=tasks.grid(_cells(found), asked),
        )


def _to_gate(session: Session, both: tuple[Pack, Pack], found: SideBySide) -> list[str]:
    """Those whose gating would bring missing answers. It has production answer too."""
    lacking = [pack for pack in both if found.unanswered[pack.id]]
    if any(releases.standing(session, pack) == "production" for pack in lacking):
        lacking = list(both)
    of_this_gate = [pack for pack in lacking if pack.model == both[1].model]
    return list(dict.fromkeys(pack.id for pack in of_this_gate if is_worth_gating(session, pack)))


def _cells(found: SideBySide) -> list[Cell]:
    return [Cell(suite, task, result) for suite, task, result in found.answered]


@router.get("/ui/compare/{first}/{second}/task")
def compared_task_page(
    request: Request,
    registry: CurrentRegistry,
    first: str,
    second: str,
    suite: str,
    task: str,
    asked: TaskFilter,
) -> Response:
    with registry.read() as session:
        found = side_by_side.compare(
            session, registry.store, packs.get(session, first), packs.get(session, second)
        )
    shown = tasks.one(_cells(found), suite, task, asked)
    sides, within = [("First", first), ("Second", second)], ("compare", first, second)
    return frame.page(request, "task", **shown, sides=sides, within=within, back="the comparison")
