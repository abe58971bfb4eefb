"""Routes that start, follow and cancel jobs."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Header, Response
from sqlmodel import Session, col, select
from sse_starlette import EventSourceResponse
from starlette.concurrency import run_in_threadpool

from packgate import releases
from packgate.core.errors import NotFound
from packgate.core.spec import Name, Spec
from packgate.jobs import jobs, submissions
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.requests import (
    GateRequest,
    ImportRequest,
    NewVariant,
    PackRequest,
    Question,
    RolloutRequest,
    SurgeryRequest,
    TrainingRequest,
)
from packgate.schemas.responses import jobs as shown
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.paging import Page, Paging
from packgate.storage.registry import Registry
from packgate.storage.tables import UNFINISHED, Job, Progress

POLL_SECONDS = 0.1

router = APIRouter(tags=["jobs"])
Submit = Annotated[Post, posting("submit")]
Request = TypeVar("Request", bound=PackRequest)


@router.post("/packs", status_code=202, response_model=shown.ImportJob)
def import_pack(request: ImportRequest, post: Submit) -> responses.Job:
    """Import a whole model or a PEFT adapter, and gate it."""
    return _submit(post, request, submissions.checked_import)


@router.post("/surgeries", status_code=202, response_model=shown.SurgeryJob)
def start_surgery(post: Submit, request: SurgeryRequest | None = None) -> responses.Job:
    """Train production on its failures while it keeps its anchors, and gate the result."""
    return _submit(post, request or SurgeryRequest(), submissions.checked_surgery)


@router.post("/training-jobs", status_code=202, response_model=shown.TrainingJob)
def start_training(request: TrainingRequest, post: Submit) -> responses.Job:
    """Train on a dataset by SFT or ORPO, and gate the result."""
    return _submit(post, request, submissions.checked_training)


@router.post("/rollouts", status_code=202, response_model=shown.RolloutsJob)
def start_rollouts(request: RolloutRequest, post: Submit) -> responses.Job:
    """Sample a critic in its loop, and make a preference dataset of its critiques."""
    return _queue(
        post, request.model_dump(), lambda session: submissions.submit_rollouts(session, request, post.actor)
    )


def _submit(
    post: Post,
    request: Request,
    check: Callable[[Registry, Session, Request], Request],
) -> responses.Job:
    sent = request.model_dump()
    with post.registry.read() as session:
        if earlier := post.replay(session, sent, responses.Job):
            return earlier
        jobs.require_room(session)
        checked = check(post.registry, session, request)
    return _queue(post, sent, lambda session: jobs.submit(session, request.model, checked, post.actor))


def _queue(post: Post, sent: Any, submit: Callable[[Session], Job]) -> responses.Job:
    def act(session: Session) -> Job:
        jobs.require_room(session)
        return submit(session)

    return post.once(sent, responses.Job, act)


@router.post("/packs/{id}/gate", status_code=202, response_model=shown.GateJob)
def gate_pack(id: str, post: Submit) -> responses.Job:
    """Report on a stored pack under the current gate and release. This never promotes."""

    def submit(session: Session) -> Job:
        pack = packs.with_weights(packs.get(session, id))
        return jobs.submit(session, pack.model, GateRequest(), post.actor, pack=id)

    return _queue(post, None, submit)


@router.post("/packs/{id}/variants", status_code=202, response_model=shown.VariantJob)
def add_variant(id: str, request: NewVariant, post: Submit) -> responses.Job:
    """Attach another form of the pack, and gate it. It is served only if it passes."""
    sent = request.model_dump()
    with post.registry.read() as session:
        if earlier := post.replay(session, sent, responses.Job):
            return earlier
        pack = packs.get(session, id)
        checked = submissions.checked_variant(post.registry, session, pack, request)
    return _queue(post, sent, lambda session: jobs.submit(session, pack.model, checked, post.actor))


@router.post("/packs/{id}/try", status_code=202, response_model=shown.TryJob)
def try_pack(id: str, question: Question, post: Submit) -> responses.Job:
    """Ask the pack and production one question. GET /jobs/{id}/answers then has what they said."""

    def submit(session: Session) -> Job:
        pack = packs.with_weights(packs.get(session, id))
        checked = submissions.checked_try(session, pack, question)
        return jobs.submit(session, pack.model, checked, post.actor, pack=id)

    return _queue(post, question.model_dump(), submit)


@router.get("/jobs/{id}/answers", dependencies=[needs("read")])
def get_answers(registry: CurrentRegistry, id: str) -> shown.Tried:
    with registry.read() as session:
        job = jobs.get(session, id)
    if job.kind != "try" or not job.output:
        raise NotFound(f"The job {id} is no try that has succeeded.")
    return shown.Tried.model_validate_json(registry.store.path(job.output).read_bytes())


class WhichModel(Spec):
    model: Name = "default"


@router.post("/packs/production/recheck", status_code=202, response_model=shown.RecheckJob)
def recheck_production(request: WhichModel, post: Submit) -> responses.Job:
    """Generate production's anchors again, with no cache, and report any that it no longer passes."""
    return _queue(post, request.model, lambda session: releases.recheck(session, request.model, post.actor))


@router.get("/jobs", dependencies=[needs("read")], response_model=Page[shown.AnyJob])
def list_jobs(paging: Paging, model: str | None = None, status: str | None = None) -> Page[responses.Job]:
    return paging.of(Job, responses.Job, model=model, status=status)


@router.get("/jobs/{id}", dependencies=[needs("read", "submit")], response_model=shown.AnyJob)
def get_job(registry: CurrentRegistry, id: str) -> responses.Job:
    with registry.read() as session:
        return responses.Job.model_validate(jobs.get(session, id))


@router.post("/jobs/{id}/cancel", response_model=shown.AnyJob)
def cancel_job(id: str, post: Submit) -> responses.Job:
    return post.once(None, responses.Job, lambda session: jobs.cancel(session, id, post.actor))


@router.get(
    "/jobs/{id}/events",
    dependencies=[needs("read", "submit")],
    response_class=Response,
    status_code=200,
    responses={200: {"content": {"text/event-stream": {}}}},
)
def follow_job(
    registry: CurrentRegistry, id: str, last_event_id: Annotated[int, Header(ge=0, lt=2**31)] = 0
) -> EventSourceResponse:
    """Progress as server-sent events, which end when the job does."""

    def since(seq: int) -> tuple[list[Progress], bool]:
        with registry.read() as session:
            unfinished = jobs.get(session, id).status in UNFINISHED
            query = select(Progress).where(Progress.job == id, col(Progress.seq) > seq)
            return list(session.exec(query.order_by(col(Progress.seq)))), unfinished

    async def stream(rows: list[Progress], unfinished: bool) -> AsyncIterator[dict[str, str]]:
        seq = last_event_id
        while True:
            for row in rows:
                seq = row.seq or seq
                yield {"id": str(seq), "data": json.dumps(row.data | {"at": row.created_at.isoformat()})}
            if not unfinished:
                return
            await asyncio.sleep(POLL_SECONDS)
            rows, unfinished = await run_in_threadpool(since, seq)

    return EventSourceResponse(stream(*since(last_event_id)))
