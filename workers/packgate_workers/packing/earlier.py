"""Recognise weights that were stored before, by the hashes of their files."""

import hashlib
import json
import math
from collections.abc import Iterable

from sqlalchemy import String, cast
from sqlmodel import Session, col, select

from packgate.packs import packs
from packgate.schemas.files import File
from packgate.storage.store import Store, sha256_of
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import shards
from packgate_workers.packing.draft import Draft

HEADERS_SHARE = 0.05  # more than the cut into files can add to the size of any weights


def keep_stored_cut(attempt: Attempt, draft: Draft) -> None:
    """If a stored pack has these very weights, cut into other files, give the draft those files.

    Else gc's and a rollback's marks on that pack would not be seen to concern the same weights.
    """
    own_index = sha256_of(draft.folder / shards.INDEX) if (draft.folder / shards.INDEX).exists() else None
    own_size = sum(path.stat().st_size for path in draft.folder.glob("*.safetensors"))
    alike: dict[str | None, set[str]] = {}  # by the hash of an index, the weights that are cut as it says
    with attempt.read() as session:
        for files in session.exec(select(Pack.files)):
            if _index(files) != own_index and math.isclose(_size(files), own_size, rel_tol=HEADERS_SHARE):
                alike.setdefault(_index(files), set()).update(packs.weights(files))
    if not alike:
        return
    weights = shards.read(draft.folder)
    for index, known in alike.items():
        cut = _cut_as(attempt.store, index, weights)
        if cut and all(_sha256(shards.serialised(tensors)) in known for tensors in cut.values()):
            for path in list(draft.folder.glob("model*")):
                path.unlink()
            for name, tensors in cut.items():
                draft.put(shards.serialised(tensors), draft.folder / name)
            if index:
                draft.put([attempt.store.path(index).read_bytes()], draft.folder / shards.INDEX)
            return


def bring_back(session: Session, files: list[File]) -> None:
    """The weights among these files are in the store, and so every pack that has them is whole again."""
    weights = packs.weights(files)
    mentioning = select(Pack).where(cast(Pack.files, String).contains(min(weights)))
    for pack in session.exec(mentioning.where(col(Pack.collected_at).is_not(None))).all():
        if packs.weights(pack.files) == weights:
            pack.collected_at = None


def _index(files: Iterable[File]) -> str | None:
    return next((file["sha256"] for file in files if file["path"] == shards.INDEX), None)


def _size(files: Iterable[File]) -> int:
    return sum(file["size"] for file in files if file["path"].endswith(".safetensors"))


def _cut_as(store: Store, index: str | None, weights: shards.Weights) -> dict[str, shards.Weights] | None:
    """The tensors of each file, or None if the index is of other tensors."""
    if not index:
        return {shards.ONE_FILE: weights}
    places = json.loads(store.path(index).read_bytes())["weight_map"]
    if places.keys() != weights.keys():
        return None
    cut: dict[str, shards.Weights] = {}
    for name, file in places.items():
        cut.setdefault(file, {})[name] = weights[name]
    return cut


def _sha256(chunks: Iterable[bytes | memoryview]) -> str:
    sha256 = hashlib.sha256()
    for chunk in chunks:
        sha256.update(chunk)
    return sha256.hexdigest()
