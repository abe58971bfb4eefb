"""Recognise weights that were stored before, by the hashes of their files."""

import hashlib

from sqlalchemy import String, cast
from sqlmodel import Session, col, select
from sqlmodel.sql.expression import SelectOfScalar

from packgate.packs import packs
from packgate.schemas.files import File
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import shards
from packgate_workers.packing.draft import Draft


def keep_single_file(attempt: Attempt, draft: Draft) -> None:
    """If a stored pack has these very weights in one file, give the draft that file in place of its shards.

    Else gc's and a rollback's marks on that pack would not be seen to concern the same weights.
    """
    if not (draft.folder / shards.INDEX).exists():
        return
    size, chunks = shards.as_one_file(draft.folder)
    with attempt.read() as session:
        alike = session.exec(_mentioning(str(size)))
        known = {file["sha256"] for pack in alike for file in pack.files if file["size"] == size}
    if not known:
        return
    sha256 = hashlib.sha256()
    for chunk in chunks:
        sha256.update(chunk)
    if sha256.hexdigest() in known:
        replaced = list(draft.folder.glob("model*"))
        draft.put(shards.as_one_file(draft.folder)[1], draft.folder / shards.ONE_FILE)
        for path in replaced:
            path.unlink()


def bring_back(session: Session, files: list[File]) -> None:
    """The weights among these files are in the store, and so every pack that has them is whole again."""
    weights = packs.weights(files)
    collected = _mentioning(min(weights)).where(col(Pack.collected_at).is_not(None))
    for pack in session.exec(collected).all():
        if packs.weights(pack.files) == weights:
            pack.collected_at = None


def _mentioning(text: str) -> SelectOfScalar[Pack]:
    """The few packs whose lists of files are worth parsing."""
    return select(Pack).where(cast(Pack.files, String).contains(text))
