"""Routes for endpoints and critic loops."""

from typing import Annotated

from fastapi import APIRouter
from pydantic import Field, HttpUrl, field_validator

from packgate.core.errors import missing_is_invalid
from packgate.core.spec import Name, Spec
from packgate.critics import endpoints, keys, loops
from packgate.gate import gates
from packgate.schemas import responses
from packgate.schemas.roles import Loop
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.paging import Page, Paging
from packgate.server.auth.tokens import Caller
from packgate.storage import changes
from packgate.storage.tables import Endpoint, LoopVersion

router = APIRouter(tags=["endpoints and loops"])


class EndpointRequest(Spec):
    url: HttpUrl
    """Up to, and without, /chat/completions."""
    model: str = Field(min_length=1, max_length=1000)
    key: str | None = Field(None, pattern=r"^[!-~]+$", max_length=4096)
    """It is stored encrypted, and never shown again."""
    max_tokens: int = Field(2048, ge=1, le=100_000)
    """A model's reasoning counts against it. An answer that reaches it is an error."""
    timeout_seconds: float = Field(120, gt=0, le=3600)

    @field_validator("url")
    @classmethod
    def _holds_no_secret(cls, url: HttpUrl) -> HttpUrl:
        if url.username or url.password or url.query:
            raise ValueError("it is shown to readers, so it may have no password or query. Use `key`")
        return url


@router.put("/endpoints/{name}")
def put_endpoint(
    registry: CurrentRegistry, name: Name, request: EndpointRequest, caller: Annotated[Caller, needs("admin")]
) -> responses.Endpoint:
    """Register an OpenAI-compatible server, or give it a new key."""
    endpoint = Endpoint(name=name, **request.model_dump(mode="json"))
    if request.key:
        endpoint.key = keys.encrypted(registry, request.key)
    with registry.write() as session:
        changes.record(session, caller.name, "endpoint.changed", name)
        return responses.Endpoint.model_validate(endpoints.put(session, endpoint))


@router.get("/endpoints", dependencies=[needs("read")])
def list_endpoints(paging: Paging) -> Page[responses.Endpoint]:
    return paging.of(Endpoint, responses.Endpoint)


@router.put("/loops/{name}")
def put_loop(
    registry: CurrentRegistry, name: Name, loop: Loop, caller: Annotated[Caller, needs("submit")]
) -> responses.Loop:
    """A loop that a gate names needs `admin`, and gives that gate its next version."""
    with registry.write() as session, missing_is_invalid():
        if naming := gates.naming(session, loop=name):
            caller.require("admin")
        stored = loops.put(session, name, loop)
        gates.renew(session, registry.store, naming, caller.name)
        return responses.Loop.model_validate(stored)


@router.get("/loops", dependencies=[needs("read")])
def list_loops(paging: Paging, name: str | None = None) -> Page[responses.Loop]:
    """Every version of every loop."""
    return paging.of(LoopVersion, responses.Loop, name=name)


@router.get("/loops/{name}", dependencies=[needs("read")])
def get_loop(registry: CurrentRegistry, name: str) -> responses.Loop:
    with registry.read() as session:
        return responses.Loop.model_validate(loops.get(session, name))
