"""Errors as RFC 9457 problem details."""

import errno
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

import structlog
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from sqlalchemy.exc import DataError, OperationalError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from packgate.core.errors import PackgateError, describe
from packgate.storage.store import Damaged, Refused, Unavailable

MEDIA_TYPE = "application/problem+json"
FORESEEN = (PackgateError, DataError, UnicodeEncodeError, OperationalError, Damaged, Refused, Unavailable)

log = structlog.get_logger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str
    status: int
    detail: str


DOCUMENTED: dict[int | str, dict[str, Any]] = {
    "4XX": {
        "description": "A problem",
        "content": {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    }
}


def response(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    detail = detail.encode(errors="backslashreplace").decode()[:2000]
    problem = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else headers
    return JSONResponse(problem.model_dump(), status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    async def handle(_: Request, error: Exception) -> JSONResponse:
        return answer(error)

    for kind in (*FORESEEN, ClientDisconnect, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, handle)


def answer(error: Exception) -> JSONResponse:
    if isinstance(error, PackgateError):
        return response(error.status, str(error))
    if isinstance(error, HTTPException):
        return response(error.status_code, error.detail, error.headers)
    if isinstance(error, ClientDisconnect):
        return response(400, "The body broke off.")
    if isinstance(error, DataError | UnicodeEncodeError):
        return response(422, "A text has NUL or half a character, which the database cannot hold.")
    if isinstance(error, Damaged | Refused):
        log.error(str(error))
        return response(500, str(error))
    if isinstance(error, OperationalError | Unavailable):
        part = "store" if isinstance(error, Unavailable) else "database"
        log.warning(f"The {part} failed.", error=str(error).partition("\n")[0])
        return response(503, f"The {part} is not available. Try again.", {"Retry-After": "1"})
    if isinstance(error, OSError) and error.errno == errno.ENOSPC:
        return response(507, "The server's disk is full.")
    if not isinstance(error, RequestValidationError):
        return response(500, "The server failed. Its log has the cause.")
    if isinstance(error.body, bytes):
        return response(415, "Send the body as JSON, with the header Content-Type: application/json.")
    return response(422, describe(error.errors()))
