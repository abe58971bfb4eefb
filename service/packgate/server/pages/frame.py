"""What every page shares: its template, its headers, its errors, and the guard on its forms."""

import secrets
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import Annotated, Any, TypeVar
from urllib.parse import quote, urlencode

import jinja2
from fastapi import APIRouter, Depends, Form, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.routing import APIRoute
from pydantic import AfterValidator, BaseModel, ValidationError

from packgate import checks
from packgate.core.errors import Forbidden, Invalid, describe, in_commands
from packgate.reports import summaries, tables
from packgate.server.api import problems
from packgate.server.api.access import Post, needs
from packgate.server.api.downloads import StoredFile
from packgate.server.auth import sessions, tokens
from packgate.storage.tables import now

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
    ),
    "Cache-Control": "no-store",  # or Back would show a form that was sent, or a page after signing out
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}

# A browser sends each line break in a form as CRLF, whatever was typed.
Lines = Annotated[str, AfterValidator(lambda text: text.replace("\r\n", "\n"))]
Text = Annotated[Lines, Form()]
Body = TypeVar("Body", bound=BaseModel)


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(0, seconds):.0f} s"


def _ago(moment: datetime) -> str:
    seconds = (now() - moment).total_seconds()
    return f"{duration(seconds)} ago" if seconds >= 0 else f"in {duration(-seconds)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def url(*parts: object, **query: object) -> str:
    asked = urlencode({name: value for name, value in query.items() if value not in (None, "")})
    path = "/ui" + "".join(f"/{quote(str(part), safe='')}" for part in parts)
    return f"{path}?{asked}" if asked else path


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("packgate.server.pages"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters |= {
    "ago": _ago,
    "duration": duration,
    "percent": "{:.1%}".format,
    "counted": _counted,
    "commands": in_commands,
}
_templates.globals |= {
    "url": url,
    "checks": checks,
    "summaries": summaries,
    "tables": tables,
    "nonce": secrets.token_hex,
}
_templates.policies["json.dumps_kwargs"] = {"ensure_ascii": False}


def page(request: Request, template: str, status: int = 200, /, **facts: Any) -> Response:
    own = {
        "user": getattr(request.state, "caller", None),
        "proof": _proof(request),
        "path": request.url.path,
        "template": template,
    }
    return HTMLResponse(_templates.get_template(f"{template}.html").render(own | facts), status, HEADERS)


def see(location: str) -> Response:
    return RedirectResponse(location, 303, HEADERS)


def download(sha256: str, name: str) -> Response:
    saved_as = {"Content-Disposition": f'attachment; filename="{quote(name)}"'}
    return StoredFile(sha256, "application/jsonl", HEADERS | saved_as)


def body(kind: type[Body], **fields: Any) -> Body:
    """What the API's route takes, from a form's fields. One that was left empty is left out."""
    try:
        return kind.model_validate({name: value for name, value in fields.items() if value != ""})
    except ValidationError as error:
        raise Invalid(describe(error.errors())) from error


def _proof(request: Request) -> str:
    """Another site can make a browser send the cookie, but cannot read it, and so cannot know this."""
    return tokens.hashed(f"form {request.cookies.get(sessions.COOKIE)}")


def require_same_origin(request: Request) -> None:
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise Forbidden("The form was sent from another site.")


async def from_own_page(request: Request, proof: Annotated[str, Form()] = "") -> None:
    require_same_origin(request)
    if not secrets.compare_digest(proof.encode(), _proof(request).encode()):
        raise Forbidden("The form is not from this sign-in. Load its page again.")


def posting(*any_of: tokens.Scope) -> Any:
    """As in the API. A form's nonce is its Idempotency-Key, so a double click acts once."""

    async def post(
        request: Request,
        _: Annotated[None, Depends(from_own_page)],
        nonce: Annotated[str, Form(max_length=255)] = "",
    ) -> Post:
        request.state.caller.require(*any_of)
        return Post(request.app.state.registry, request.state.caller, request.url.path, nonce or None)

    return Depends(post)


Submit = Annotated[Post, posting("submit")]
AddTasks = Annotated[Post, posting("submit", "curate")]
ByHand = Annotated[Post, posting("release")]
Admin = Annotated[Post, posting("admin")]


def problem_of(error: Exception) -> problems.Problem:
    return problems.Problem.model_validate_json(bytes(problems.answer(error).body))


class _Route(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def with_error_page(request: Request) -> Response:
            try:
                return await handle(request)
            except (*problems.FORESEEN, RequestValidationError) as error:
                problem = problem_of(error)
                return page(request, "error", problem.status, problem=problem)

        return with_error_page


def router(*, reading: bool = True) -> APIRouter:
    guards = [needs("read")] if reading else []
    return APIRouter(route_class=_Route, include_in_schema=False, dependencies=guards)
