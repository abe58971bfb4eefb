"""Packs: their family tree, which anchors they lose, and what a person can do with one."""

from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from fastapi import Form, Request, Response
from sqlmodel import Session, col, select

from packgate import releases
from packgate.core.errors import Conflict
from packgate.gate import gates
from packgate.packs import packs, variants
from packgate.reports import history
from packgate.schemas import responses
from packgate.schemas.recipes import Recipe, TrainingRecipe
from packgate.server.api import jobs as job_routes
from packgate.server.api import packs as pack_routes
from packgate.server.api.access import CurrentRegistry
from packgate.server.api.paging import Paging
from packgate.server.pages import datasets, frame, scores
from packgate.storage.tables import Job, Pack, Release, Report

PACKS_SHOWN = 40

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


def is_worth_gating(session: Session, pack: Pack) -> bool:
    """Production would meet only itself, and a pack with a current report would get the same one again."""
    model = gates.get_model(session, pack.model)
    if pack.collected_at or releases.standing(session, pack) in ("production", "served"):
        return False
    return not packs.report_for(session, pack.id, "gate", model.gate_version, model.release)


@router.get("/ui/models/{name}/packs")
def packs_page(request: Request, registry: CurrentRegistry, paging: Paging, name: str) -> Response:
    paging.limit = PACKS_SHOWN
    found = paging.of(Pack, responses.Pack, col(Pack.variant).is_(None), model=name)
    with registry.read() as session:
        gates.get_model(session, name)
        attempts = scores.attempts(session, registry.store, name)
        return frame.page(
            request,
            "packs",
            name=name,
            rows=[(depth, pack, _about(session, pack.id)) for depth, pack in family(found.items)],
            next=found.next,
            attempts=attempts,
            fragile=history.fragile([outline for _, outline in attempts]),
        )


def _about(session: Session, id: str) -> dict[str, Any]:
    pack = packs.get(session, id)
    standing = releases.standing(session, pack)
    job = Job.find(session, id=pack.job)
    asked = job.request.get("recipe", {}) if job else {}
    usual = Recipe() if job and job.kind == "surgery" else TrainingRecipe()
    return {
        "recipe": ", ".join(
            f"{name} {value}" for name, value in asked.items() if value != getattr(usual, name, None)
        ),
        "standing": standing,
        "report": _deciding_report(session, pack, standing),
        "job": job,
        "dataset": datasets.of_job(session, job) if job else None,
    }


def _deciding_report(session: Session, pack: Pack, standing: str) -> Report | None:
    """The one that gave the pack its standing. Gating a released pack again does not change its verdict."""
    release = Release.find(session, pack=pack.id)
    if release and standing != "waiting":
        return packs.get_report(session, release.report)
    return packs.newest_report(session, pack.id, "gate")


@router.get("/ui/packs/{id}")
def pack_page(request: Request, registry: CurrentRegistry, id: str) -> Response:
    with registry.read() as session:
        pack = packs.get(session, id)
        reports = select(Report).filter_by(pack=id).order_by(col(Report.seq).desc()).limit(50)
        return frame.page(
            request,
            "pack",
            pack=pack,
            reports=session.exec(reports).all(),
            variants=[(variant, _about(session, variant.id)) for variant in variants.of(session, pack)],
            suites=list(gates.current(session, pack.model).suites),
            is_worth_gating=is_worth_gating(session, pack),
            **_about(session, id),
        )


@router.post("/ui/packs/{id}/promote")
def promote_form(id: str, post: frame.ByHand, reason: Annotated[str, Form()] = "") -> Response:
    asked = frame.body(pack_routes.PromoteRequest, reason=reason.strip())
    return frame.see(frame.url("models", pack_routes.promote(id, post, asked).model))


@router.post("/ui/packs/{id}/gate")
def gate_form(id: str, post: frame.Submit) -> Response:
    with post.registry.read() as session:
        if releases.standing(session, packs.get(session, id)) == "production":
            raise Conflict(f"{id} is production now, so the gate would only compare it with itself.")
    return frame.see(frame.url("jobs", job_routes.gate_pack(id, post).id))
