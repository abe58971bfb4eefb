"""Finding packs and their reports."""

import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from packgate.core.errors import Conflict, NotFound
from packgate.core.hashing import digest
from packgate.schemas import responses
from packgate.schemas.files import File
from packgate.storage import changes
from packgate.storage.store import Store
from packgate.storage.tables import Model, Pack, Release, Report, Sweep, now


def select_production(*columns: Any) -> Any:
    """Production is the pack of the release whose number its model holds. The query takes a `model`."""
    is_current = (col(Release.model) == Model.name) & (col(Release.number) == Model.release)
    return (
        select(*columns)
        .select_from(Model)
        .join(Release, is_current)
        .join(Pack, col(Pack.id) == Release.pack)
        .where(Model.name == bindparam("model"))
    )


def passes_now() -> Any:
    """Joins a model to its reports that would let a pack in now."""
    return (
        (col(Report.model) == Model.name)
        & (col(Report.gate_version) == Model.gate_version)
        & (col(Report.release) == Model.release)
        & (col(Report.kind) == "gate")
        & col(Report.passed)
    )


def select_candidate(*columns: Any) -> Any:
    """The newest pack that has passed, and is not production. The query takes a `model`."""
    in_production = select_production(Release.pack).correlate(None)
    return (
        select(*columns)
        .select_from(Model)
        .join(Report, passes_now())
        .join(Pack, col(Pack.id) == Report.pack)
        .where(Model.name == bindparam("model"), col(Pack.variant).is_(None))
        .where(col(Pack.collected_at).is_(None), col(Pack.id).not_in(in_production))
        .order_by(col(Pack.seq).desc())
        .limit(1)
    )


_PRODUCTION = select_production(Pack, Model.release)
_CANDIDATE = select_candidate(Pack)
_FIRST_RELEASE = select(Release).filter_by(pack=bindparam("pack")).order_by(col(Release.seq)).limit(1)


def get(session: Session, id: str) -> Pack:
    if not (pack := Pack.find(session, id=id)):
        raise NotFound(f"There is no pack {id!r}.")
    return pack


def production(session: Session, model: str) -> tuple[Pack, int] | tuple[None, int]:
    """The pack that the alias names, and the number of its release."""
    return session.exec(_PRODUCTION, params={"model": model}).first() or (None, 0)


def candidate(session: Session, model: str) -> Pack | None:
    found: Pack | None = session.exec(_CANDIDATE, params={"model": model}).first()
    return found


def base_for(session: Session, model: str, id: str | None) -> Pack:
    """The pack with this id, or else the model's production."""
    pack = get(session, id) if id else production(session, model)[0]
    if not pack:
        raise Conflict(f"The model {model!r} has no production yet. Import one with POST /packs.")
    return with_weights(no_variant(pack))


def no_variant(pack: Pack) -> Pack:
    if pack.variant:
        raise Conflict(f"{pack.id} is the variant {pack.variant!r} of {pack.parent}. Name that pack.")
    return pack


def with_weights(pack: Pack) -> Pack:
    if pack.collected_at:
        raise Conflict(f"The weights of {pack.id} were removed by gc. Importing it again brings them back.")
    return pack


def file(pack: Pack, path: str, *, adapter: bool = False) -> File:
    """The path is only looked up in the manifest, and never reaches the file system."""
    manifest = pack.adapter if adapter else pack.files
    found = [file for file in manifest if file["path"] == path]
    if not found:
        raise NotFound(f"The pack has no file {path!r}.")
    if not adapter and weights(found):
        with_weights(pack)
    return found[0]


def weights(files: Iterable[File]) -> set[str]:
    return {file["sha256"] for file in files if file["path"].endswith((".safetensors", ".gguf"))}


def weights_id(files: Iterable[File]) -> str:
    """The same for packs that differ only in how they decode, or in their tokenizer."""
    return digest(sorted(weights(files)))


def require_stored(session: Session, store: Store, files: Iterable[File]) -> None:
    """For the transaction that names weights, as gc may be removing an older pack's equal ones."""
    needed = weights(files)
    sweeping = session.exec(select(Sweep.files).where(Sweep.until > now()))
    if any(needed.intersection(doomed) for doomed in sweeping) or not all(map(store.stat, needed)):
        raise FileNotFoundError("gc was removing the pack's weights as they were stored.")


def pin(session: Session, id: str, pinned: bool, actor: str) -> Pack:
    pack = with_weights(get(session, id)) if pinned else get(session, id)
    if pack.pinned != pinned:
        pack.pinned = pinned
        changes.record(session, actor, "pack.pinned" if pinned else "pack.unpinned", id)
    return pack


def first_release(session: Session, pack: str) -> Release | None:
    return session.exec(_FIRST_RELEASE, params={"pack": pack}).first()


def admitting_report(session: Session, pack: str) -> Report:
    """The one that first let a served pack in or, for a candidate, that would."""
    release = first_release(session, pack)
    report = (
        get_report(session, release.report)
        if release
        else Report.find(session, pack=pack, kind="gate", passed=True)
    )
    assert report
    return report


def trained_on(store: Store, pack: Pack | None) -> set[str]:
    return set(json.loads(store.path(pack.trained_on).read_bytes())) if pack else set()


def report_for(session: Session, pack: str, kind: str, gate_version: int, release: int) -> Report | None:
    return Report.find(session, pack=pack, kind=kind, gate_version=gate_version, release=release)


def newest_report(session: Session, pack: str, kind: str) -> Report | None:
    return Report.find(session, pack=pack, kind=kind)


def findings(store: Store, report: Report) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(store.path(report.file).read_bytes())
    return found


def get_report(session: Session, id: str) -> Report:
    if not (report := Report.find(session, id=id)):
        raise NotFound(f"There is no report {id!r}.")
    return report


def whole(store: Store, report: Report) -> responses.Report:
    return responses.Report(**report.model_dump(), **findings(store, report))
