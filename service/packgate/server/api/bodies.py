"""How large a request's body may be, how long it may stall, and how many uploads there may be at once."""

import asyncio
from collections.abc import Iterator
from contextlib import AsyncExitStack, contextmanager

from anyio import Semaphore
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from packgate.server.api import problems

FORM_PATHS = {"/suites", "/datasets", "/ui/upload"}
MAX_JSON_BYTES = 2**20
MAX_FORM_BYTES = 8 * 2**30
MAX_FILE_BYTES = 128 * 2**30

# These two hold for downloads as well.
STALL_SECONDS = 60
MAX_TRANSFERS = 256

FORMS_PARSED_AT_ONCE = 2


class Transfers:
    """Counts those in one direction, since each holds a socket, a file and a buffer."""

    def __init__(self, name: str) -> None:
        self._name, self._running = name, 0

    @contextmanager
    def one_more(self) -> Iterator[None]:
        if self._running >= MAX_TRANSFERS:
            said = f"{MAX_TRANSFERS} {self._name} are running. Try again."
            raise HTTPException(429, said, {"Retry-After": "1"})
        self._running += 1
        try:
            yield
        finally:
            self._running -= 1


class BodyLimits:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._uploads = Transfers("uploads")
        self._parsers = Semaphore(FORMS_PARSED_AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["method"] in ("GET", "HEAD"):
            return await self._app(scope, receive, send)
        is_form = scope["path"] in FORM_PATHS
        is_file = scope["path"].startswith("/files/") and scope["method"] == "PUT"
        body = _Body(receive, MAX_FILE_BYTES if is_file else MAX_FORM_BYTES if is_form else MAX_JSON_BYTES)

        async with AsyncExitStack() as held:
            try:
                body.require_room(int(Headers(scope=scope).get("content-length", 0)))
                if is_form or is_file:
                    held.enter_context(self._uploads.one_more())
            except HTTPException as refusal:
                return await problems.answer(refusal)(scope, receive, send)

            async def receive_in_turn() -> Message:
                """A form that has all arrived waits here for its turn, and not on one of the threads."""
                message = await body.receive()
                if is_form and message["type"] == "http.request" and not message.get("more_body"):
                    await held.enter_async_context(self._parsers)
                return message

            await self._app(scope, receive_in_turn, send)


class _Body:
    def __init__(self, receive: Receive, limit: int) -> None:
        self._receive, self._limit, self._received = receive, limit, 0

    def require_room(self, size: int) -> None:
        if size > self._limit:
            raise HTTPException(413, f"The body is larger than {self._limit // 2**20:,} MiB.")

    async def receive(self) -> Message:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                message = await self._receive()
        except TimeoutError:
            said = f"No more of the body came for {STALL_SECONDS} seconds."
            raise HTTPException(408, said, {"Connection": "close"}) from None
        self._received += len(message.get("body", b""))
        self.require_room(self._received)
        return message
