"""Routes that waive lost tasks."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, StringConstraints
from sqlmodel import Session

from packgate import releases
from packgate.core.errors import Conflict
from packgate.core.spec import Name, Spec
from packgate.gate import waivers
from packgate.jobs import jobs
from packgate.packs import packs
from packgate.schemas import responses
from packgate.schemas.requests import GateRequest
from packgate.schemas.responses.jobs import GateJob
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Job

router = APIRouter(tags=["packs and releases"])


class WaiverRequest(Spec):
    tasks: list[Annotated[str, Field(max_length=1000)]] = Field(min_length=1, max_length=1000)
    """The ids of tasks that the pack's report counts as lost."""
    suite: Name | None = None
    """Needed only where lost tasks of two suites share an id."""
    reason: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=500, pattern=r"^[^\x00]*$")
    ]


@router.post("/packs/{id}/waivers", status_code=202, response_model=GateJob)
def waive_tasks(id: str, request: WaiverRequest, post: Annotated[Post, posting("admin")]) -> responses.Job:
    """Let this pack lose these tasks against the current release, and gate it again. This never promotes."""
    sent = request.model_dump()
    with post.registry.read() as session:
        if earlier := post.replay(session, sent, responses.Job):
            return earlier
        pack = packs.with_weights(packs.get(session, id))
        newest = packs.newest_report(session, id, "gate")
    if not newest:
        raise Conflict(f"The pack {id} has no report. Gate it with POST /packs/{id}/gate.")
    report = packs.whole(post.registry.store, newest)

    def act(session: Session) -> Job:
        jobs.require_room(session)
        # The new gate version also ends the passing report of a pack that waits for this variant.
        of = packs.get(session, pack.parent) if pack.variant and pack.parent else None
        also_stale = of is not None and releases.standing(session, of) == "waiting"
        waivers.grant(session, report, request.tasks, request.suite, request.reason, post.actor)
        job = jobs.submit(session, pack.model, GateRequest(), post.actor, pack=id)
        if also_stale:
            jobs.submit(session, pack.model, GateRequest(), post.actor, pack=pack.parent)
        return job

    return post.once(sent, responses.Job, act)


@router.delete("/packs/{id}/waivers", status_code=204)
def withdraw_waivers(registry: CurrentRegistry, id: str, caller: Annotated[Caller, needs("admin")]) -> None:
    """Take back the pack's waivers against the current release. A report that relied on them goes stale."""
    with registry.write() as session:
        waivers.withdraw(session, packs.get(session, id), caller.name)
