"""Turn an import or an adapter into a stored pack."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError
from safetensors import SafetensorError

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical, digest
from packgate.packs import bases, packs, sources
from packgate.schemas.decoding import Decoding
from packgate.schemas.requests import ImportRequest, Upload
from packgate.storage.tables import Dataset, Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import EngineError
from packgate_workers.engine.generate import Decoder
from packgate_workers.engine.merge import merge, normalise
from packgate_workers.engine.runtime import library_versions
from packgate_workers.training.long_run import Trained

MANIFEST = "packgate.json"


def imported(attempt: Attempt, request: ImportRequest) -> Pack:
    attempt.stage("import")
    folder = _staged(attempt, request)
    attempt.require_space(sum(path.stat().st_size for path in folder.rglob("*")))
    try:
        if (folder / sources.ADAPTER[0]).exists():
            return _adapter(attempt, request, folder)
        if request.base:
            raise Invalid("base: only an adapter has one, and the source is a whole model.")
        normalise(folder, attempt.scratch / "pack", _decoder(request.decoding))
    except (ValueError, KeyError, TypeError, SafetensorError) as error:
        raise Invalid(
            f"source: {request.name} cannot be loaded as a language model: {error}"[:600]
        ) from error
    return _stored(attempt, request.decoding, set(), None, source=request.name)


def _adapter(attempt: Attempt, request: ImportRequest, folder: Path) -> Pack:
    config = sources.read_json(folder / sources.ADAPTER[0])
    with attempt.read() as session:
        base = bases.of_adapter(session, request.model, config, request.base)
        origin = bases.origin(session, base)
    attempt.require_space(sum(file["size"] for file in base.files))
    decoding = Decoding(**base.decoding | request.decoding.model_dump(exclude_unset=True))
    try:
        lineage = _merge(attempt, base, folder, decoding)
    except EngineError as error:
        made_for = config.get("base_model_name_or_path")
        raise Invalid(f"{error} It was made for {made_for!r}, and {base.id} is from {origin!r}.") from error
    trained_on = packs.trained_on(attempt.store, base)
    return _stored(attempt, decoding, trained_on, None, source=request.name, **lineage)


def from_training(attempt: Attempt, trained: Trained) -> Pack:
    decoding = Decoding(**trained.base.decoding)
    lineage = _merge(attempt, trained.base, trained.adapter, decoding)
    lineage |= {
        "recipe": trained.recipe.model_dump(),
        "training": attempt.store.put(canonical(trained.record)),
    }
    trained_on = packs.trained_on(attempt.store, trained.base) | trained.fingerprints
    return _stored(attempt, decoding, trained_on, trained.dataset, **lineage)


def _merge(attempt: Attempt, base: Pack, adapter: Path, decoding: Decoding) -> dict[str, Any]:
    attempt.stage("merge")
    merge(attempt.folder(base), adapter, attempt.scratch / "pack", _decoder(decoding))
    return {"parent": base.id, "adapter": attempt.store.put_folder(adapter)}


def _decoder(decoding: Decoding) -> Decoder:
    return Decoder(decoding.max_new_tokens, decoding.repetition_penalty)


def _stored(
    attempt: Attempt, decoding: Decoding, trained_on: set[str], dataset: Dataset | None, **lineage: Any
) -> Pack:
    folder = attempt.scratch / "pack"
    (folder / MANIFEST).write_bytes(canonical({"decoding": decoding.model_dump()}))
    files = attempt.store.put_folder(folder)
    pack = Pack(
        model=attempt.job.model,
        digest=digest(files),
        files=files,
        dtype=json.loads((folder / "config.json").read_text())["dtype"],
        decoding=decoding.model_dump(),
        versions=library_versions(),
        trained_on=attempt.store.put(canonical(sorted(trained_on))),
        dataset=dataset.digest if dataset else None,
        job=attempt.job.id,
        **lineage,
    )
    with attempt.write() as (session, job):
        pack = Pack.find(session, model=pack.model, digest=pack.digest) or pack
        # Checked in this transaction, as gc may have been removing an older pack's equal weights.
        if not all(map(attempt.store.stat, packs.weights(files))):
            raise FileNotFoundError("The pack's weights were removed as they were stored.")
        pack.collected_at = None
        session.add_all([pack, dataset] if dataset and dataset.seq is None else [pack])
        session.flush()
        job.pack = pack.id
    return pack


def _staged(attempt: Attempt, request: ImportRequest) -> Path:
    """A folder with only the files that may be opened, so that transformers can find no others."""
    if isinstance(source := request.source, Upload):
        hashes = sources.uploaded_files(source, attempt.store)
        files = {name: attempt.store.checked_path(sha256) for name, sha256 in hashes.items()}
    elif sources.is_hub_id(source):
        files = _downloaded(source)
    else:
        files = sources.local_files(source, attempt.registry.settings.import_roots)
    folder = attempt.scratch / "source"
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(("config.json", "special_tokens_map.json")):
            settings = sources.read_json(path, name)
            if settings.get("quantization_config"):
                raise Invalid(f"source: {request.name} is quantised. Import its unquantised weights.")
            (folder / name).write_text(json.dumps(_self_contained(settings)))
        else:
            (folder / name).symlink_to(path)
    return folder


def _self_contained(settings: Any) -> Any:
    """Without the keys by which a config names other files, code, or kernels to download."""
    if not isinstance(settings, dict):
        return settings
    pointers = ("_file", "_files", "auto_map", "auto_mapping", "custom_pipelines", "transformers_weights")
    return {
        key: _self_contained(value)
        for key, value in settings.items()
        if not key.endswith(pointers)
        and "_implementation" not in key
        and key not in ("vocab", "merges", "init_inputs")
    }


def _downloaded(source: str) -> dict[str, Path]:
    """File by file, since a mirror need not offer listings."""
    repo, _, revision = source.partition("@")

    def fetch(name: str) -> Path | None:
        try:
            return Path(hf_hub_download(repo, name, revision=revision or None))
        except EntryNotFoundError as error:
            # An outage must not look like a model that has no chat template.
            status = getattr(getattr(error.__cause__ or error, "response", None), "status_code", None)
            if status in (403, 404) or constants.HF_HUB_OFFLINE:
                return None
            raise
        except (HFValidationError, HfHubHTTPError) as error:
            raise Invalid(f"source: the Hub does not give out {source!r}: {error}"[:400]) from error

    candidates = (sources.WEIGHTS, sources.INDEX, sources.ADAPTER[1])
    if not fetch("config.json") and not fetch(sources.ADAPTER[0]):
        raise Invalid(
            f"source: the Hub has no model {source!r}, or this worker may not read it. "
            "A folder needs an absolute path."
        )
    name, path = next(((name, path) for name in candidates if (path := fetch(name))), ("", None))
    if path is None:
        raise Invalid(
            f"source: {source} has no safetensors weights. Pickled ones can run code, and are not loaded."
        )
    names = sources.wanted(source, [name], sources.read_json(path) if name == sources.INDEX else None)
    files = {name: path for name in names if (path := fetch(name))}
    sources.require(source, names, files)
    return files
