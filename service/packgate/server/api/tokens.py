"""Routes for tokens."""

from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import Field
from sqlmodel import Session

from packgate.core.spec import Spec
from packgate.schemas import responses
from packgate.server.api.access import CurrentRegistry, Post, needs, posting
from packgate.server.api.paging import Page, Paging
from packgate.server.auth import sessions, tokens
from packgate.storage.tables import Token, now

router = APIRouter(tags=["tokens"])


class TokenRequest(Spec):
    name: str = Field(min_length=1, max_length=100)
    """Jobs and releases show it as their actor."""
    scopes: list[tokens.Scope] = Field(min_length=1)


@router.post("/tokens", status_code=201)
def create_token(request: TokenRequest, post: Annotated[Post, posting("admin")]) -> responses.NewToken:
    def act(session: Session) -> dict[str, Any]:
        token, secret = tokens.create(session, request.name, request.scopes, post.actor)
        return token.model_dump() | {"token": secret}

    return post.once(request.model_dump(), responses.NewToken, act, secret="token")


@router.get("/tokens", dependencies=[needs("admin")])
def list_tokens(paging: Paging) -> Page[responses.Token]:
    return paging.of(Token, responses.Token)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(
    registry: CurrentRegistry, id: str, caller: Annotated[tokens.Caller, needs("admin")]
) -> None:
    with registry.write() as session:
        tokens.revoke(session, id, caller.name)


@router.post("/sign-in-links", status_code=201)
def create_sign_in_link(post: Annotated[Post, posting("read")]) -> responses.SignInLink:
    """A link that signs a browser in to the pages, as this token."""

    def act(session: Session) -> dict[str, Any]:
        return {"created_at": now(), "path": sessions.link(session, post.caller.id)}

    return post.once(None, responses.SignInLink, act, secret="path")
