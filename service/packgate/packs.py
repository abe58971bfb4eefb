"""Finding packs and their reports."""

import json
from typing import Any

from sqlmodel import Session, col, select

from packgate.errors import Conflict, NotFound
from packgate.store import Store
from packgate.tables import Pack, Release, Report


def get(session: Session, id: str) -> Pack:
    if not (pack := session.exec(select(Pack).where(Pack.id == id)).first()):
        raise NotFound(f"There is no pack {id!r}.")
    return pack


def production(session: Session, model: str) -> tuple[Pack, int] | tuple[None, int]:
    """The pack that the alias names, and the number of its release."""
    query = select(Pack, Release.number).join(Release, col(Release.pack) == Pack.id)
    newest = query.where(Release.model == model).order_by(col(Release.number).desc()).limit(1)
    return session.exec(newest).first() or (None, 0)


def base_for(session: Session, model: str, id: str | None) -> Pack:
    """The pack with this id, or else the model's production."""
    if not (pack := get(session, id) if id else production(session, model)[0]):
        raise Conflict(f"The model {model!r} has no production yet. Import one with POST /packs.")
    return pack


def was_released(session: Session, pack: Pack) -> bool:
    query = select(Release.seq).where(Release.model == pack.model, Release.pack == pack.id)
    return session.exec(query).first() is not None


def trained_on(store: Store, pack: Pack | None) -> set[str]:
    return set(json.loads(store.path(pack.trained_on).read_bytes())) if pack else set()


def report_for(session: Session, pack: str, kind: str, gate_version: int, release: int) -> Report | None:
    query = select(Report).filter_by(pack=pack, kind=kind, gate_version=gate_version, release=release)
    return session.exec(query).first()


def newest_report(session: Session, pack: str, kind: str) -> Report | None:
    query = select(Report).filter_by(pack=pack, kind=kind).order_by(col(Report.seq).desc())
    return session.exec(query).first()


def findings(store: Store, report: Report) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(store.path(report.file).read_bytes())
    return found
