"""The Hugging Face Hub's download protocol, for releases, the candidate and their variants."""

import hashlib
from contextlib import suppress
from functools import lru_cache
from pathlib import PurePosixPath
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response
from sqlmodel import Session, col, select

from packgate.core.errors import NotFound
from packgate.core.hashing import digest
from packgate.packs import packs, revisions
from packgate.reports import exports
from packgate.schemas import responses
from packgate.schemas.files import File
from packgate.schemas.responses import hub
from packgate.server.api import hub_variants
from packgate.server.api.access import CurrentRegistry, needs
from packgate.server.api.downloads import BYTES, StoredFile, documented, file_headers
from packgate.storage.registry import Registry
from packgate.storage.tables import Model, Pack, Release

CARD = "README.md"
TAGS_LISTED = 100  # the protocol has no pages for them, and llama.cpp asks at each start

router = APIRouter(prefix="/hub", tags=["hub"], dependencies=[needs("serve", "read")])


@router.get("/api/whoami-v2")
async def hub_whoami(request: Request) -> hub.User:
    name = request.state.caller.name
    return hub.User(name=name, auth=hub.Auth(accessToken=hub.AccessToken(displayName=name)))


@router.get("/api/models/{owner}/{model}/auth-check", response_class=Response)
def hub_auth_check(registry: CurrentRegistry, owner: str, model: str) -> None:
    with registry.read() as session:
        _require_repo(session, owner, model)


@router.get("/api/models/{owner}/{model}/refs")
def hub_refs(registry: CurrentRegistry, owner: str, model: str) -> hub.Refs:
    """The branches are production and the candidate, and the newest 100 releases are listed as tags."""
    branches = []
    released = select(Release.number, Pack).join(Pack, col(Pack.id) == Release.pack)
    with registry.read() as session:
        _require_repo(session, owner, model)
        # Where there is no main, llama.cpp takes any branch. So the candidate is listed only after it.
        with suppress(NotFound):
            for name in revisions.BRANCHES:
                branches.append(_ref("heads", name, revisions.find(session, model, name)))
        newest = released.where(Release.model == model).order_by(col(Release.number).desc())
        releases = session.exec(newest.limit(TAGS_LISTED)).all()
        tags = [_ref("tags", f"v{number}", pack) for number, pack in reversed(releases)]
    return hub.Refs(branches=branches, tags=tags)


@router.get("/api/models/{owner}/{model}")
def hub_model(registry: CurrentRegistry, owner: str, model: str) -> hub.ModelInfo:
    return hub_revision(registry, owner, model, "main")


@router.get("/api/models/{owner}/{model}/revision/{revision}")
def hub_revision(registry: CurrentRegistry, owner: str, model: str, revision: str) -> hub.ModelInfo:
    pack = _pack(registry, owner, model, revision)
    siblings = [hub.Sibling(rfilename=file["path"], size=file["size"]) for file in _files(registry, pack)]
    return hub.ModelInfo(id=f"{owner}/{model}", sha=revisions.commit(pack), siblings=siblings)


@router.get("/api/models/{owner}/{model}/tree/{revision}")
def hub_tree(
    request: Request, registry: CurrentRegistry, owner: str, model: str, revision: str
) -> list[hub.RepoFile]:
    """llama.cpp, which cannot name a revision, is shown the pack's variants in GGUF too.

    Other clients are not, since they download all that is listed, and expect a commit never to change.
    """
    pack = _pack(registry, owner, model, revision)
    files = _files(registry, pack)
    if request.headers.get("user-agent", "").startswith("llama-cpp"):
        files += _gguf_files(registry, pack)
    return [_entry(file) for file in files]


@router.get("/api/models/{owner}/{model}/tree/{revision}/{path:path}")
def hub_folder(
    registry: CurrentRegistry, owner: str, model: str, revision: str, path: str
) -> list[hub.RepoFile]:
    inside = _inside(path, _files(registry, _pack(registry, owner, model, revision)))
    if not inside:
        raise _missing("EntryNotFound", f"The pack has no folder {path!r}.")
    return [_entry(file) for file in inside]


@router.post("/api/models/{owner}/{model}/paths-info/{revision}")
def hub_paths(
    registry: CurrentRegistry,
    owner: str,
    model: str,
    revision: str,
    paths: Annotated[list[str], Form(default_factory=list)],
) -> list[hub.RepoFile | hub.RepoFolder]:
    """Paths that the pack lacks are left out."""
    files = _files(registry, _pack(registry, owner, model, revision))
    by_path = {file["path"]: file for file in files}
    found: list[hub.RepoFile | hub.RepoFolder] = []
    for path in dict.fromkeys(paths):
        if path in by_path:
            found.append(_entry(by_path[path]))
        elif inside := _inside(path, files):
            found.append(hub.RepoFolder(path=path, oid=digest(inside)[:40]))
    return found


@router.head("/{owner}/{model}/resolve/{revision}/{path:path}", name="hub_file_head", **documented())
@router.get("/{owner}/{model}/resolve/{revision}/{path:path}", **documented())
def hub_file(
    request: Request, registry: CurrentRegistry, owner: str, model: str, revision: str, path: str
) -> Response:
    pack = _pack(registry, owner, model, revision)
    headers = {"X-Repo-Commit": revisions.commit(pack)}
    if path == CARD:
        card = _card(registry, pack)
        return Response(card, 200, headers | {"ETag": f'"{_card_file(card)["sha256"]}"'}, BYTES)
    of_variants = _gguf_files(registry, pack) if path.endswith(".gguf") else []
    try:
        file = next((one for one in of_variants if one["path"] == path), None) or packs.file(pack, path)
    except NotFound as error:
        raise _missing("EntryNotFound", str(error), **headers) from error
    if request.method == "HEAD":
        # From the manifest alone: after a failed HEAD, a client loads an older pack from its cache.
        return Response(None, 200, headers | file_headers(file["sha256"], file["size"]), BYTES)
    return StoredFile(file["sha256"], more=headers)


def _missing(code: str, message: str, **headers: str) -> HTTPException:
    said = message.encode("unicode_escape").decode()[:300]
    return HTTPException(404, message, {"X-Error-Code": code, "X-Error-Message": said, **headers})


def _require_repo(session: Session, owner: str, model: str) -> None:
    if owner != revisions.OWNER or not Model.find(session, name=model):
        raise _missing("RepoNotFound", f"There is no {owner}/{model}. Names are {revisions.OWNER}/MODEL.")


def _pack(registry: Registry, owner: str, model: str, revision: str) -> Pack:
    with registry.read() as session:
        _require_repo(session, owner, model)
        try:
            return hub_variants.find(session, model, revision)
        except NotFound as error:
            raise _missing("RevisionNotFound", str(error)) from error


def _ref(kind: str, name: str, pack: Pack) -> hub.Ref:
    return hub.Ref(name=name, ref=f"refs/{kind}/{name}", targetCommit=revisions.commit(pack))


def _files(registry: Registry, pack: Pack) -> list[File]:
    return [_card_file(_card(registry, pack)), *pack.files]


def _gguf_files(registry: Registry, pack: Pack) -> list[File]:
    with registry.read() as session:
        return hub_variants.gguf_files(session, pack)


def _inside(folder: str, files: list[File]) -> list[File]:
    return [file for file in files if PurePosixPath(file["path"]).is_relative_to(folder)]


def _entry(file: File) -> hub.RepoFile:
    """As for large files on the Hub, the SHA-256 is the ETag, by which clients name and check a file."""
    large = hub.LargeFile(oid=file["sha256"], size=file["size"])
    return hub.RepoFile(path=file["path"], size=file["size"], oid=file["sha256"][:40], lfs=large)


def _card_file(card: bytes) -> File:
    return File(path=CARD, size=len(card), sha256=hashlib.sha256(card).hexdigest())


def _card(registry: Registry, pack: Pack) -> bytes:
    """From its first release, so that a released commit's files never change."""
    with registry.read() as session:
        report = packs.admitting_report(session, pack.id)
    return _card_of(registry, report.id)


@lru_cache(maxsize=64)
def _card_of(registry: Registry, report_id: str) -> bytes:
    with registry.read() as session:
        report = packs.get_report(session, report_id)
        pack = responses.Pack.model_validate(packs.get(session, report.pack))
    return exports.model_card(pack, packs.whole(registry.store, report)).encode()
