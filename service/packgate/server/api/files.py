"""Routes that take a model's files by their hashes, for an import to name."""

import errno
import shutil
from collections.abc import Iterator
from typing import Annotated

from anyio import from_thread
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from packgate.core.errors import Invalid
from packgate.core.spec import Spec
from packgate.schemas.requests import Sha256
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.downloads import BYTES
from packgate.storage.store import CHUNK_BYTES, Damaged

router = APIRouter(tags=["files"], dependencies=[needs("submit")])


class Hashes(Spec):
    sha256: Annotated[list[Sha256], Field(max_length=1000)]


class Missing(BaseModel):
    missing: list[str]


@router.post("/files/missing")
def find_missing_files(registry: CurrentRegistry, request: Hashes) -> Missing:
    """Which of these the store lacks."""
    return Missing(missing=[sha256 for sha256 in request.sha256 if not registry.store.stat(sha256)])


@router.put("/files/{sha256}", status_code=204, openapi_extra={"requestBody": {"content": {BYTES: {}}}})
def upload_file(registry: CurrentRegistry, request: Request, sha256: Sha256) -> None:
    """The body is the file. It is stored only if it has this hash."""
    if int(request.headers.get("content-length", 0)) > shutil.disk_usage(registry.store.root).free:
        raise OSError(errno.ENOSPC, "The file is larger than the free space.")
    body = request.stream()

    async def next_chunk() -> bytes:
        chunk = bytearray()
        while len(chunk) < CHUNK_BYTES and (more := await anext(body, b"")):
            chunk += more
        return bytes(chunk)

    def chunks() -> Iterator[bytes]:
        while chunk := from_thread.run(next_chunk):
            yield chunk

    try:
        registry.store.put_chunks(chunks(), sha256)
    except Damaged as error:
        raise Invalid(str(error)) from error
