"""Signing in and out, and the static files, which need no token."""

from pathlib import Path
from typing import Annotated, Literal

from fastapi import Depends, Form, Request, Response
from fastapi.responses import FileResponse

from packgate.core.errors import Forbidden, Unauthenticated
from packgate.server.api.access import CurrentRegistry
from packgate.server.auth import sessions, tokens
from packgate.server.pages import frame

router = frame.router(reading=False)


@router.get("/static/{name}")
def static(name: Literal["style.css", "live.js", "forms.js", "icon.svg"]) -> Response:
    headers = frame.HEADERS | {"Cache-Control": "no-cache"}
    return FileResponse(Path(__file__).parent / "static" / name, headers=headers)


@router.get("/sign-in")
def sign_in_page(request: Request, registry: CurrentRegistry, code: str = "", next: str = "/") -> Response:
    try:
        if code:
            with registry.write() as session:
                return _signed_in(request, sessions.exchange(session, code), next)
    except (Unauthenticated, Forbidden) as error:
        return frame.page(request, "sign_in", error.status, error=error, next=next)
    return frame.page(request, "sign_in", next=next)


@router.post("/sign-in", dependencies=[Depends(frame.require_same_origin)])
def sign_in(
    request: Request,
    registry: CurrentRegistry,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    with registry.read() as session:
        if not (caller := tokens.find(session, token.strip())):
            return frame.page(request, "sign_in", 401, error="The token is unknown or revoked.", next=next)
    try:
        with registry.write() as session:
            return _signed_in(request, sessions.sign_in(session, caller.id), next)
    except Forbidden as error:
        return frame.page(request, "sign_in", 403, error=error, next=next)


@router.post("/ui/sign-out", dependencies=[Depends(frame.from_own_page)])
def sign_out(request: Request, registry: CurrentRegistry) -> Response:
    with registry.write() as session:
        sessions.end(session, request.cookies[sessions.COOKIE])
    (response := frame.see("/sign-in")).delete_cookie(sessions.COOKIE)
    return response


def _signed_in(request: Request, cookie: str, next: str) -> Response:
    response = frame.see(next if next.startswith("/ui/") else "/")
    lasts, secure = int(sessions.COOKIE_LASTS.total_seconds()), request.url.scheme == "https"
    response.set_cookie(sessions.COOKIE, cookie, lasts, httponly=True, samesite="lax", secure=secure)
    return response
