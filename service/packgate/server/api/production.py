"""Production and the candidate, which are read in the serving path. Every answer asks the database."""

import asyncio
import time
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, ValidationError

from packgate.core.errors import Invalid, NotFound, describe
from packgate.packs import packs, variants
from packgate.schemas import responses
from packgate.server.api.threads import run_urgent
from packgate.storage.registry import Registry
from packgate.storage.tables import Model, Pack

POLL_SECONDS = 0.02

router = APIRouter(tags=["packs and releases"])

_SHOWN = (Model.release, Pack.id, Pack.digest, Pack.pinned, Pack.description, Pack.labels)
_PACKS = {"production": packs.select_production(*_SHOWN), "candidate": packs.select_candidate(*_SHOWN)}
_VARIANTS = {
    "production": variants.select_of_production(*_SHOWN),
    "candidate": variants.select_of_candidate(*_SHOWN),
}


class Alias:
    """What one process remembers of a model's alias, so that its readers and watchers share the work."""

    def __init__(self, registry: Registry, model: str, name: str, variant: str | None) -> None:
        self._registry = registry
        self._query = _VARIANTS[name] if variant else _PACKS[name]
        self._asked = {"model": model, "variant": variant} if variant else {"model": model}
        self._looked_at, self._seen = 0.0, "none"
        self._shown: tuple[Any, bytes] = (None, b"")

    async def look(self) -> tuple[Any, str]:
        self._looked_at = time.monotonic()
        row = await self._registry.first_row(self._query, **self._asked)
        self._seen = etag = f'"{row.release}-{row.digest}"' if row else '"none"'
        return row, etag

    async def moved_from(self, known: str, deadline: float) -> None:
        while self._seen in known and time.monotonic() < deadline:
            await asyncio.sleep(POLL_SECONDS)
            if time.monotonic() > self._looked_at + POLL_SECONDS / 2:
                await self.look()

    async def body(self, row: Any) -> bytes:
        shown, body = self._shown
        if shown != row:
            body = await run_urgent(self._render, row)
            self._shown = row, body
        return body

    def _render(self, row: Any) -> bytes:
        with self._registry.read() as session:
            pack = packs.get(session, row.id).model_dump()
        return responses.Production(**pack, release=row.release).model_dump_json().encode()


_alias = lru_cache(maxsize=4096)(Alias)


class _Asked(BaseModel):
    model: str = "default"
    variant: str | None = Field(
        None, min_length=1, description="Answer with the pack's variant of this name."
    )
    wait: float = Field(0, ge=0, le=300)


# FastAPI takes longer to solve parameters than this route to answer, so it reads and describes its own.
_DESCRIBED = {
    "security": [{"HTTPBearer": ["read", "serve"]}],
    "parameters": [
        *(
            {"name": name, "in": "query", "schema": one}
            for name, one in _Asked.model_json_schema()["properties"].items()
        ),
        {"name": "If-None-Match", "in": "header", "schema": {"type": "string"}},
    ],
}


@router.get(
    "/packs/production",
    response_model=responses.Production,
    responses={304: {"description": "The alias has not moved"}},
    openapi_extra=_DESCRIBED,
)
async def get_production(request: Request) -> Response:
    """With `wait`, it answers when the alias is no longer what If-None-Match, or its own first look, saw."""
    return await _answer(request, "production", "has no production yet")


@router.get(
    "/packs/candidate",
    response_model=responses.Production,
    responses={304: {"description": "The candidate has not changed"}},
    openapi_extra=_DESCRIBED,
)
async def get_candidate(request: Request) -> Response:
    """The newest pack that waits with a passing report. `release` is the one that it would replace."""
    return await _answer(request, "candidate", "has no candidate: no pack waits with a passing report")


async def _answer(request: Request, name: str, lacking: str) -> Response:
    request.state.caller.require("read", "serve")
    try:
        asked = _Asked.model_validate(dict(request.query_params))
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from error
    model, if_none_match = asked.model, request.headers.get("if-none-match")
    alias = _alias(request.app.state.registry, model, name, asked.variant)
    deadline = time.monotonic() + asked.wait
    row, etag = await alias.look()
    known = etag if if_none_match is None else if_none_match
    while etag in known and time.monotonic() < deadline:
        await alias.moved_from(known, deadline)
        row, etag = await alias.look()
    if row is None and asked.variant:
        raise NotFound(f"The model {model!r} serves no variant {asked.variant!r} as {name}.")
    if row is None:
        raise NotFound(f"The model {model!r} {lacking}.")
    headers = {"ETag": etag, "Cache-Control": "no-cache"}
    if if_none_match and (etag in if_none_match or if_none_match == "*"):
        return Response(status_code=304, headers=headers)
    return Response(await alias.body(row), headers=headers, media_type="application/json")
