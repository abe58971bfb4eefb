"""Who is calling, and what they may do."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

from fastapi import Depends, Header, Request, Security
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBearer, SecurityScopes
from pydantic import BaseModel
from sqlmodel import Session
from starlette.types import ASGIApp, Receive, Scope, Send

from packgate.core.errors import Invalid, Unauthenticated
from packgate.core.hashing import digest
from packgate.server.api import problems
from packgate.server.auth import sessions, tokens
from packgate.server.auth.tokens import Caller
from packgate.storage.registry import Registry
from packgate.storage.tables import Reply

OPEN_PATHS = {"/healthz", "/readyz", "/openapi.json", "/sign-in"}

View = TypeVar("View", bound=BaseModel)


class AccessMiddleware:
    """Runs before any body is read, and before routing, so that a new route cannot forget it."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request, path = Request(scope), scope["path"]
        try:
            # Pages take only the cookie, and the API never does.
            if path == "/" or path.startswith("/ui/"):
                cookie = request.cookies.get(sessions.COOKIE, "")
                request.state.caller = await sessions.signed_in(request.app.state.registry, cookie)
                if not request.state.caller:
                    return await _to_sign_in(request)(scope, receive, send)
            elif path not in OPEN_PATHS and not path.startswith("/static/"):
                if _is_browsing(request):
                    page = "/" if path == "/ui" else f"/ui{quote(path)}"
                    return await RedirectResponse(page, 303)(scope, receive, send)
                request.state.caller = await _authenticate(request)
        except problems.FORESEEN as error:
            return await problems.answer(error)(scope, receive, send)
        await self._app(scope, receive, send)


def _is_browsing(request: Request) -> bool:
    """Whether a person typed the address, or followed a link to it."""
    wants_a_page = request.method == "GET" and "text/html" in request.headers.get("accept", "")
    return wants_a_page and "authorization" not in request.headers


def _to_sign_in(request: Request) -> RedirectResponse:
    here = request.url.path
    if request.url.query:
        here += f"?{request.url.query}"
    if request.method != "GET" or here == "/":
        return RedirectResponse("/sign-in", 303)
    return RedirectResponse(f"/sign-in?{urlencode({'next': here})}", 303)


async def _authenticate(request: Request) -> Caller:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise Unauthenticated("Send a token, in the header Authorization: Bearer.")
    return await tokens.authenticate(request.app.state.registry, secret.strip())


async def _registry(request: Request) -> Registry:
    registry: Registry = request.app.state.registry
    return registry


CurrentRegistry = Annotated[Registry, Depends(_registry)]


class _Bearer(HTTPBearer):
    """Names the scheme in the API's description. `AccessMiddleware` has already read the header."""

    async def __call__(self, request: Request, needed: SecurityScopes) -> Caller:  # type: ignore[override]
        caller: Caller = request.state.caller
        caller.require(*needed.scopes)
        return caller


_bearer = _Bearer(scheme_name="HTTPBearer")


def needs(*any_of: tokens.Scope) -> Any:
    return Security(_bearer, scopes=any_of)


@dataclass(frozen=True)
class Post:
    """A POST, which takes effect once per Idempotency-Key."""

    registry: Registry
    caller: Caller
    path: str
    key: str | None

    @property
    def actor(self) -> str:
        return self.caller.name

    def replay(self, session: Session, request: Any, view: type[View]) -> View | None:
        if not self.key or not (reply := session.get(Reply, (self.caller.id, self.key))):
            return None
        if reply.request != digest([self.path, request]):
            raise Invalid("Idempotency-Key: this key was used for another request.")
        return view.model_validate(reply.body)

    def once(self, request: Any, view: type[View], act: Callable[[Session], Any], secret: str = "") -> View:
        """The reply is stored in the transaction that acts, less the field that `secret` names."""
        with self.registry.write() as session:
            if earlier := self.replay(session, request, view):
                return earlier
            shown = view.model_validate(act(session), from_attributes=True)
            if self.key:
                body = shown.model_dump(mode="json", exclude={secret})
                session.add(
                    Reply(token=self.caller.id, key=self.key, request=digest([self.path, request]), body=body)
                )
            return shown


def posting(*any_of: tokens.Scope) -> Any:
    async def post(
        request: Request,
        caller: Annotated[Caller, needs(*any_of)],
        idempotency_key: Annotated[str | None, Header(max_length=255)] = None,
    ) -> Post:
        return Post(request.app.state.registry, caller, request.scope["path"], idempotency_key)

    return Depends(post)
