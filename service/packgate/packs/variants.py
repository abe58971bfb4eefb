"""A pack in other forms, such as quantised, and which of those are served with it.

A variant is a row of `Pack`, so it is stored, measured and downloaded as one. It is never a release.
"""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from packgate.packs import packs
from packgate.storage.tables import Model, Pack, Release, Report, ServedVariant

LORA = "lora"  # the one adapter that turns the imported model into the pack


def of(session: Session, pack: Pack) -> Sequence[Pack]:
    """All of them, passing or not, oldest first."""
    query = select(Pack).where(Pack.parent == pack.id, col(Pack.variant).is_not(None))
    return session.exec(query.order_by(col(Pack.seq))).all()


def pack_of(session: Session, variant: Pack) -> Pack:
    assert variant.parent
    return packs.get(session, variant.parent)


def released(session: Session, pack: str) -> dict[str, Pack]:
    """By name, those that were promoted with the pack, or later while it was production."""
    query = _select_released(ServedVariant.name, Pack).where(ServedVariant.pack == pack)
    return dict(session.exec(query.order_by(col(ServedVariant.seq))).all())


def passing(session: Session, pack: str) -> dict[str, tuple[Pack, Report]]:
    """By name, the newest that has a passing report for the current gate version and release."""
    query = _select_passing(Pack.variant, Pack, Report).where(Pack.parent == pack)
    return {name: (variant, report) for name, variant, report in session.exec(query.order_by(col(Pack.seq)))}


def served(session: Session, pack: Pack) -> dict[str, Pack]:
    """By name, the variants that clients get of the candidate or of a released pack."""
    candidate = packs.candidate(session, pack.model)
    if candidate and candidate.id == pack.id:
        return {name: variant for name, (variant, _) in passing(session, pack.id).items()}
    return released(session, pack.id)


def to_replace(session: Session, variant: Pack) -> Pack | None:
    """Production's variant of the same name. A new production has none yet, so then the one before it."""
    release = Release.find(session, model=variant.model)
    if not release:
        return None
    is_new = release.pack == variant.parent and release.kind == "promote"
    for pack in [release.pack, release.previous] if is_new else [release.pack]:
        found = released(session, pack).get(variant.variant or "") if pack else None
        if found and found.id != variant.id and not found.collected_at:
            return found
    return None


def select_of_production(*columns: Any) -> Any:
    """The query takes a `model`, and the name of a `variant`."""
    in_production = packs.select_production(Release.pack).correlate(None)
    return (
        _select_released(*columns)
        .join(Model, col(Model.name) == Pack.model)
        .where(col(ServedVariant.pack).in_(in_production), ServedVariant.name == bindparam("variant"))
        .order_by(col(ServedVariant.seq).desc())
        .limit(1)
    )


def select_of_candidate(*columns: Any) -> Any:
    """The query takes a `model`, and the name of a `variant`."""
    candidate = packs.select_candidate(Pack.id).correlate(None)
    return (
        _select_passing(*columns)
        .where(col(Pack.parent).in_(candidate), Pack.variant == bindparam("variant"))
        .order_by(col(Pack.seq).desc())
        .limit(1)
    )


def _select_released(*columns: Any) -> Any:
    return select(*columns).select_from(ServedVariant).join(Pack, col(Pack.id) == ServedVariant.variant)


def _select_passing(*columns: Any) -> Any:
    return (
        select(*columns)
        .select_from(Model)
        .join(Report, packs.passes_now())
        .join(Pack, col(Pack.id) == Report.pack)
        .where(col(Pack.variant).is_not(None), col(Pack.collected_at).is_(None))
    )
