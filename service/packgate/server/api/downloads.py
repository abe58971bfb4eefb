"""A stored file as a response: checked, streamed with its length, and in part if a range is asked for."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from packgate.server.api import bodies
from packgate.server.api.threads import run_download
from packgate.storage import checksums

BYTES = "application/octet-stream"

_downloads = bodies.Transfers("downloads")


def documented(media_type: str = BYTES) -> dict[str, Any]:
    content: dict[str, Any] = {"content": {media_type: {}}}
    return {
        "response_class": Response,
        "responses": {200: content, 206: content | {"description": "A range"}},
    }


def file_headers(sha256: str, size: int) -> dict[str, str]:
    return {"ETag": f'"{sha256}"', "Accept-Ranges": "bytes", "Content-Length": str(size)}


class StoredFile(Response):
    """It reads the store only as it is sent, and so takes none of the routes' threads for that."""

    def __init__(self, sha256: str, media_type: str = BYTES, more: dict[str, str] | None = None) -> None:
        super().__init__(media_type=media_type)
        self._sha256, self._more = sha256, more or {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_in_time(message: Message) -> None:
            async with asyncio.timeout(bodies.STALL_SECONDS):
                await send(message)

        with _downloads.one_more():
            response = await self._opened(Request(scope))
            with suppress(TimeoutError):  # the server closes a connection whose answer is unfinished
                await response(scope, receive, send_in_time)

    async def _opened(self, request: Request) -> StreamingResponse:
        store = request.app.state.registry.store
        table = await run_download(store.table, self._sha256)
        size = checksums.size_in(table)
        headers = file_headers(self._sha256, size) | self._more
        part = None
        if request.headers.get("if-range") in (None, headers["ETag"]):
            part = _range(request.headers.get("range", ""), size)
        start, end = part or (0, size)
        if part:
            headers["Content-Length"] = str(end - start)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
        # Damage in the first block gets an error. Later damage breaks the transfer off before it, and
        # the client gets the error when it resumes.
        blocks = store.read_checked(self._sha256, table, start, end)
        first = await run_download(next, blocks, b"")
        return StreamingResponse(_streamed(first, blocks), 206 if part else 200, headers, self.media_type)


async def _streamed(block: bytes, rest: Iterator[bytes]) -> AsyncIterator[bytes]:
    while block:
        yield block
        block = await run_download(next, rest, b"")


def _range(header: str, size: int) -> tuple[int, int] | None:
    """Several ranges get the whole file, as HTTP allows."""
    if not (found := re.fullmatch(r"bytes=(?:([0-9]{1,19})-([0-9]{0,19})|-([0-9]{1,19}))", header.strip())):
        return None
    first, last, tail = found.groups()
    start = max(0, size - int(tail)) if tail else int(first)
    end = min(size, int(last) + 1) if last else size
    if start >= end:
        raise HTTPException(416, f"The file has {size} bytes.", {"Content-Range": f"bytes */{size}"})
    return start, end


class _Download:
    of = StoredFile


Download = Annotated[_Download, Depends()]
