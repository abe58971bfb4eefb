"""The Hugging Face Hub's download protocol, for packs that are or were production."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from fastapi import APIRouter, HTTPException, Response

from packgate.core.errors import NotFound
from packgate.packs import packs, revisions
from packgate.reports import exports
from packgate.schemas import responses
from packgate.schemas.files import File
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.downloads import BYTES, Download, documented
from packgate.storage.registry import Registry
from packgate.storage.tables import Model, Pack

CARD = "README.md"

router = APIRouter(prefix="/hub", tags=["hub"], dependencies=[needs("read")])


@dataclass(frozen=True)
class Snapshot:
    pack: Pack
    card: bytes

    @property
    def files(self) -> list[File]:
        card = File(path=CARD, size=len(self.card), sha256=hashlib.sha256(self.card).hexdigest())
        return [card, *self.pack.files]


def _missing(code: str, message: str, **headers: str) -> HTTPException:
    said = message.encode("unicode_escape").decode()[:300]
    return HTTPException(404, message, {"X-Error-Code": code, "X-Error-Message": said, **headers})


def _snapshot(registry: Registry, owner: str, model: str, revision: str) -> Snapshot:
    with registry.read() as session:
        if owner != revisions.OWNER or not Model.find(session, name=model):
            raise _missing("RepoNotFound", f"There is no {owner}/{model}. Names are {revisions.OWNER}/MODEL.")
        try:
            pack = revisions.find(session, model, revision)
        except NotFound as error:
            raise _missing("RevisionNotFound", str(error)) from error
    return Snapshot(pack, _card(registry, pack.id))


@lru_cache(maxsize=64)
def _card(registry: Registry, id: str) -> bytes:
    """From its first release, so that a commit's files never change."""
    with registry.read() as session:
        pack, release = packs.get(session, id), packs.first_release(session, id)
        assert release
        report = packs.get_report(session, release.report)
    return exports.model_card(
        responses.Pack.model_validate(pack), packs.whole(registry.store, report)
    ).encode()


@router.get("/api/models/{owner}/{model}")
def hub_model(registry: CurrentRegistry, owner: str, model: str) -> dict[str, Any]:
    return hub_revision(registry, owner, model, "main")


@router.get("/api/models/{owner}/{model}/revision/{revision}")
def hub_revision(registry: CurrentRegistry, owner: str, model: str, revision: str) -> dict[str, Any]:
    found = _snapshot(registry, owner, model, revision)
    return {
        "id": f"{owner}/{model}",
        "sha": revisions.commit(found.pack),
        "private": True,
        "library_name": "transformers",
        "pipeline_tag": "text-generation",
        "tags": ["packgate"],
        "siblings": [{"rfilename": file["path"], "size": file["size"]} for file in found.files],
    }


@router.get("/api/models/{owner}/{model}/tree/{revision}")
def hub_tree(registry: CurrentRegistry, owner: str, model: str, revision: str) -> list[dict[str, Any]]:
    return hub_folder(registry, owner, model, revision, "")


@router.get("/api/models/{owner}/{model}/tree/{revision}/{path:path}")
def hub_folder(
    registry: CurrentRegistry, owner: str, model: str, revision: str, path: str
) -> list[dict[str, Any]]:
    files = _snapshot(registry, owner, model, revision).files
    if not (inside := [file for file in files if not path or file["path"].startswith(f"{path}/")]):
        raise _missing("EntryNotFound", f"The pack has no folder {path!r}.")
    # As for large files on the Hub, the SHA-256 is the ETag, by which clients name and check a file.
    return [
        {"type": "file", "path": file["path"], "size": file["size"], "oid": file["sha256"][:40]}
        | {"lfs": {"oid": file["sha256"], "size": file["size"], "pointerSize": 0}}
        for file in inside
    ]


@router.head("/{owner}/{model}/resolve/{revision}/{path:path}", name="hub_file_head", **documented())
@router.get("/{owner}/{model}/resolve/{revision}/{path:path}", **documented())
def hub_file(
    registry: CurrentRegistry, download: Download, owner: str, model: str, revision: str, path: str
) -> Response:
    found = _snapshot(registry, owner, model, revision)
    headers = {"X-Repo-Commit": revisions.commit(found.pack)}
    if path == CARD:
        return Response(found.card, 200, headers | {"ETag": f'"{found.files[0]["sha256"]}"'}, BYTES)
    try:
        return download.of(packs.file(found.pack, path)["sha256"], more=headers)
    except NotFound as error:
        raise _missing("EntryNotFound", str(error), **headers) from error
