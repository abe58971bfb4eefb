"""A stored file as a response: streamed, with its length, and in part where a range is asked for."""

import re
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import StreamingResponse

BYTES = "application/octet-stream"


def documented(media_type: str = BYTES) -> dict[str, Any]:
    content: dict[str, Any] = {"content": {media_type: {}}}
    return {
        "response_class": Response,
        "responses": {200: content, 206: content | {"description": "A range"}},
    }


@dataclass
class _Download:
    request: Request

    def of(self, sha256: str, media_type: str = BYTES, more: dict[str, str] | None = None) -> Response:
        store, asked = self.request.app.state.registry.store, self.request.headers
        if not (stat := store.stat(sha256)):
            raise FileNotFoundError(f"The store lacks {sha256}. Run packgate verify.")
        headers = {"ETag": (etag := f'"{sha256}"'), "Accept-Ranges": "bytes", **(more or {})}
        part = _range(asked.get("range", ""), stat.size) if asked.get("if-range", etag) == etag else None
        start, end = part or (0, stat.size)
        headers["Content-Length"] = str(end - start)
        if part:
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{stat.size}"
        body = () if self.request.method == "HEAD" else store.read(sha256, start, end)
        return StreamingResponse(body, 206 if part else 200, headers, media_type)


def _range(header: str, size: int) -> tuple[int, int] | None:
    """Several ranges get the whole file, as HTTP allows."""
    if not (found := re.fullmatch(r"bytes=(?:([0-9]{1,19})-([0-9]{0,19})|-([0-9]{1,19}))", header.strip())):
        return None
    first, last, tail = found.groups()
    start = max(0, size - int(tail)) if tail else int(first)
    if start >= (end := min(size, int(last) + 1) if last else size):
        raise HTTPException(416, f"The file has {size} bytes.", {"Content-Range": f"bytes */{size}"})
    return start, end


Download = Annotated[_Download, Depends()]
