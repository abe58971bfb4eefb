"""What a pack descends from, and whether a rollback has turned any of that down."""

from collections.abc import Iterable, Iterator

from sqlmodel import Session, col, select

from packgate.packs import packs
from packgate.storage.tables import Pack, Release


def ancestry(session: Session, pack: Pack) -> Iterator[Pack]:
    """The pack, its parent, and so on up to the whole model that was imported."""
    yield pack
    while pack.parent:
        pack = packs.get(session, pack.parent)
        yield pack


def root(session: Session, pack: Pack) -> Pack:
    *_, imported = ancestry(session, pack)
    return imported


def rolled_back_source(session: Session, pack: Pack) -> str | None:
    """The id of the rolled-back pack whose weights this one has, or was built on.

    The search ends at weights that the model has released and not rolled back: if those were built on
    rolled-back ones, a person has accepted that.
    """
    line = list(ancestry(session, pack))
    standings = {model: _standings(session, model) for model in {one.model for one in line}}
    for ancestor in line:
        weights = packs.weights_id(ancestor.files)
        for model in (pack.model, ancestor.model):
            if weights not in standings[model]:
                continue
            released, stands = standings[model][weights]
            if not stands:
                return released
            if model == pack.model:
                return None
    return None


def replay(history: Iterable[tuple[str, str]]) -> Iterator[tuple[str, bool]]:
    """From each release's kind and pack, oldest first: the packs that come to stand, or are rolled back.

    A rollback over several releases undoes them all.
    """
    standing: list[str] = []
    for kind, pack in history:
        if kind == "rollback":
            yield standing.pop(), False
            while pack in standing and standing[-1] != pack:
                yield standing.pop(), False
        if standing[-1:] != [pack]:
            standing.append(pack)
        yield pack, True


def _standings(session: Session, model: str) -> dict[str, tuple[str, bool]]:
    """For all weights that the model has released: the last pack to have them, and whether it stands."""
    releases = select(Release.kind, Release.pack).filter_by(model=model).order_by(col(Release.number))
    history = session.exec(releases).all()
    released = select(Pack.id, Pack.files).where(
        col(Pack.id).in_(select(Release.pack).filter_by(model=model))
    )
    weights = {id: packs.weights_id(files) for id, files in session.exec(released)}
    return {weights[pack]: (pack, stands) for pack, stands in replay(history)}
