"""Turn an import or an adapter into a stored pack."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub.errors import StrictDataclassError
from safetensors import SafetensorError
from sqlmodel import Session

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical, digest
from packgate.packs import bases, packs, sources
from packgate.schemas.decoding import Decoding
from packgate.schemas.requests import ImportRequest
from packgate.storage.tables import Dataset, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError, probe, templates
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge, normalise
from packgate_workers.engine.model import load_network
from packgate_workers.engine.runtime import library_versions
from packgate_workers.packing import adapters, earlier, staging
from packgate_workers.packing.draft import Draft
from packgate_workers.training.long_run import Trained

MANIFEST = "packgate.json"


def imported(attempt: Attempt, request: ImportRequest) -> Pack:
    attempt.stage("import")
    folder = staging.staged(attempt, request)
    attempt.require_space(sum(path.stat().st_size for path in folder.rglob("*")))
    draft = Draft(attempt.store, attempt.scratch / "pack")
    try:
        if (folder / sources.ADAPTER[0]).exists():
            return _adapter(attempt, draft, request, folder)
        if request.base:
            raise Invalid("base: only an adapter has one, and the source is a whole model.")
        probe.check_runs(load_network(folder))
        normalise(folder, draft.folder, _decoder(request.decoding), draft.put)
    except (ValueError, KeyError, TypeError, SafetensorError, StrictDataclassError) as error:
        raise Invalid(
            f"source: {request.name} cannot be loaded as a language model: {error}"[:600]
        ) from error
    earlier.keep_stored_cut(attempt, draft)
    return _stored(attempt, draft, request.decoding, set(), None, source=_origin(request))


def _origin(request: ImportRequest) -> str:
    """A name by which transformers loads the model, as its adapters will have it for their base."""
    if isinstance(request.source, str) and not sources.is_hub_id(request.source):
        return str(sources.weights_folder(Path(request.source)))
    return request.name


def _adapter(attempt: Attempt, draft: Draft, request: ImportRequest, folder: Path) -> Pack:
    config = sources.read_json(folder / sources.ADAPTER[0])
    with attempt.read() as session:
        base = bases.of_adapter(session, request.model, config, request.base)
        origin = bases.origin(session, base)
        inherited = _inherited_decoding(session, request.model, base)
    if remark := bases.remark(config, origin):
        attempt.stage("import", message=remark)
    attempt.require_space(sum(file["size"] for file in base.files))
    decoding = Decoding(**inherited | request.decoding.model_dump(exclude_unset=True))
    try:
        lineage = _merge(attempt, draft, base, folder, decoding)
    except EngineError as error:
        made_for = config.get("base_model_name_or_path")
        raise Invalid(f"{error} It was made for {made_for!r}, and {base.id} is from {origin!r}.") from error
    earlier.keep_stored_cut(attempt, draft)
    trained_on = packs.trained_on(attempt.store, base)
    return _stored(attempt, draft, decoding, trained_on, None, source=request.name, **lineage)


def _inherited_decoding(session: Session, model: str, base: Pack) -> dict[str, Any]:
    """Another model may have imported the same weights for another use, with its own stops and limits."""
    if base.model == model:
        return base.decoding
    production, _ = packs.production(session, model)
    return production.decoding if production else {}


def from_training(attempt: Attempt, trained: Trained) -> Pack:
    draft = Draft(attempt.store, attempt.scratch / "pack")
    decoding = Decoding(**trained.base.decoding)
    lineage = _merge(attempt, draft, trained.base, trained.adapter, decoding)
    lineage |= {
        "recipe": trained.recipe.model_dump(),
        "training": attempt.store.put(canonical(trained.record)),
    }
    trained_on = packs.trained_on(attempt.store, trained.base) | trained.fingerprints
    return _stored(attempt, draft, decoding, trained_on, trained.dataset, **lineage)


def _merge(attempt: Attempt, draft: Draft, base: Pack, adapter: Path, decoding: Decoding) -> dict[str, Any]:
    attempt.stage("merge")
    base_folder = attempt.folder(base)
    draft.may_link_to(base_folder, base.files)
    merge(base_folder, adapter, draft.folder, _decoder(decoding), draft.put)
    return {"parent": base.id, "adapter": adapters.stored(attempt, adapter, base)}


def _decoder(decoding: Decoding) -> Decoder:
    return Decoder(decoding.max_new_tokens, decoding.repetition_penalty)


def _stored(
    attempt: Attempt,
    draft: Draft,
    decoding: Decoding,
    trained_on: set[str],
    dataset: Dataset | None,
    **lineage: Any,
) -> Pack:
    templates.set_defaults(draft.folder, decoding.template)
    (draft.folder / MANIFEST).write_bytes(canonical({"decoding": decoding.model_dump()}))
    files = draft.finish()
    pack = Pack(
        model=attempt.job.model,
        digest=digest(files),
        files=files,
        dtype=json.loads((draft.folder / "config.json").read_text())["dtype"],
        decoding=decoding.model_dump(),
        versions=library_versions(),
        trained_on=attempt.store.put(canonical(sorted(trained_on))),
        dataset=dataset.digest if dataset else None,
        job=attempt.job.id,
        **lineage,
    )
    # Its files were hashed in this attempt, so the gate need not check them out again.
    if not (attempt.scratch / pack.digest).exists():
        draft.folder.rename(attempt.scratch / pack.digest)
    with attempt.write() as (session, job):
        pack = Pack.find(session, model=pack.model, digest=pack.digest) or pack
        packs.require_stored(session, attempt.store, files)
        earlier.bring_back(session, files)
        session.add_all([pack, dataset] if dataset and dataset.seq is None else [pack])
        session.flush()
        job.pack = pack.id
    return pack
