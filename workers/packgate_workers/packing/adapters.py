"""The adapters of a pack: the one that made it, and the sum of its whole line over the imported model."""

import json
import tempfile
from pathlib import Path

from sqlmodel import Session, select

from packgate.core.errors import Invalid
from packgate.packs import lineage, packs, revisions, sources
from packgate.schemas.files import File
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import cumulative


def stored(attempt: Attempt, adapter: Path, base: Pack) -> list[File]:
    """Store an adapter for `base`, with a config that names it."""
    with attempt.read() as session:
        name, revision = _loadable_name(session, base)
    path = adapter / sources.ADAPTER[0]
    config = sources.read_json(path) | {"base_model_name_or_path": name, "revision": revision}
    path.unlink()  # it may be a link into the store
    path.write_text(json.dumps(config, indent=2, sort_keys=True))
    return attempt.store.put_folder(adapter)


def from_root(attempt: Attempt, pack: Pack) -> list[File]:
    """Store the one LoRA that turns the imported model into `pack`."""
    with attempt.read() as session:
        *children, root = lineage.ancestry(session, pack)
    if not children:
        raise Invalid(f"{pack.id} was imported whole, so no adapter leads to it.")
    with tempfile.TemporaryDirectory(dir=attempt.scratch) as scratch:
        line = {child.id: Path(scratch, child.id) for child in reversed(children)}
        for child in children:
            attempt.store.check_out(child.adapter, line[child.id])
        for id, adapter in line.items():
            obstacle = cumulative.obstacle(adapter)
            if obstacle and len(line) == 1:
                return stored(attempt, adapter, root)
            if obstacle:
                raise Invalid(
                    f"No one LoRA leads from {root.id} to {pack.id}, as the adapter of {id} {obstacle}."
                )
        cumulative.concatenate(attempt.folder(pack), list(line.values()), Path(scratch, "sum"))
        return stored(attempt, Path(scratch, "sum"), root)


def _loadable_name(session: Session, pack: Pack) -> tuple[str, str | None]:
    """A name and a revision for PEFT: where a whole model came from if that will do, else this server's."""
    if not pack.parent and pack.source:
        sharing = session.exec(select(Pack.files).filter_by(parent=None, source=pack.source))
        is_ambiguous = len(set(map(packs.weights_id, sharing))) > 1
        if not is_ambiguous and sources.is_hub_id(pack.source):
            name, _, revision = pack.source.partition("@")
            return name, revision or None
        if not is_ambiguous and Path(pack.source).is_absolute():
            return pack.source, None
    return f"{revisions.OWNER}/{pack.model}", revisions.commit(pack)
