"""Routes that take a model's files by their hashes, for an import to name."""

import errno
import shutil
from typing import Annotated

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from packgate.core.errors import Invalid
from packgate.core.spec import Spec
from packgate.schemas.requests import Sha256
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.downloads import BYTES
from packgate.server.api.threads import run_upload
from packgate.storage.incoming import receiving
from packgate.storage.store import Damaged

router = APIRouter(tags=["files"], dependencies=[needs("submit")])


class Hashes(Spec):
    sha256: Annotated[list[Sha256], Field(max_length=1000)]


class Missing(BaseModel):
    missing: list[str]


@router.post("/files/missing")
async def find_missing_files(registry: CurrentRegistry, request: Hashes) -> Missing:
    """Which of these the store lacks, or holds damaged. It reads those that it holds."""
    missing = [sha256 for sha256 in request.sha256 if await run_upload(registry.store.fault, sha256)]
    return Missing(missing=missing)


@router.put("/files/{sha256}", status_code=204, openapi_extra={"requestBody": {"content": {BYTES: {}}}})
async def upload_file(registry: CurrentRegistry, request: Request, sha256: Sha256) -> None:
    """The body is the file. It is stored only if it has this hash."""
    if int(request.headers.get("content-length", 0)) > shutil.disk_usage(registry.store.root).free:
        raise OSError(errno.ENOSPC, "The file is larger than the free space.")
    with receiving(registry.store.root) as incoming:
        async for chunk in request.stream():
            await run_upload(incoming.write, chunk)
        try:
            await run_upload(registry.store.keep, incoming, sha256)
        except Damaged as error:
            raise Invalid(str(error)) from error
