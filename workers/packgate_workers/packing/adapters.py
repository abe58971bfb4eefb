"""The adapters that a pack keeps: its own, and the sum of its whole line over the imported model."""

import json
from pathlib import Path

from packgate.packs import lineage, revisions, sources
from packgate.schemas.files import File
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import cumulative

CUMULATIVE = "cumulative"


def stored(attempt: Attempt, adapter: Path, base: Pack) -> list[File]:
    with attempt.read() as session:
        *children, root = lineage.ancestry(session, base)
    earlier = [_checked_out(attempt, child) for child in reversed(children)]
    if earlier and cumulative.concatenate([*earlier, adapter], adapter / CUMULATIVE):
        _name_base(adapter / CUMULATIVE, root)
    _name_base(adapter, base)
    return attempt.store.put_folder(adapter)


def _checked_out(attempt: Attempt, pack: Pack) -> Path:
    folder = attempt.scratch / "adapters" / pack.id
    attempt.store.check_out([file for file in pack.adapter if file["path"] in sources.ADAPTER], folder)
    return folder


def _name_base(adapter: Path, base: Pack) -> None:
    """By a name that PEFT can load: the Hub's for a model from there, and else this server's."""
    name, revision = f"{revisions.OWNER}/{base.model}", revisions.commit(base)
    if not base.parent and base.source and sources.is_hub_id(base.source):
        name, _, revision = base.source.partition("@")
    path = adapter / sources.ADAPTER[0]
    config = sources.read_json(path) | {"base_model_name_or_path": name, "revision": revision or None}
    path.write_text(json.dumps(config, indent=2, sort_keys=True))
