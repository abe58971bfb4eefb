"""Gather an import's files, from an upload, a folder or the Hub, where they are safe to open."""

import json
from pathlib import Path
from typing import Any

from huggingface_hub import constants, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

from packgate.core.errors import Invalid
from packgate.packs import sources
from packgate.schemas.requests import ImportRequest, Upload
from packgate_workers.attempt import Attempt


def staged(attempt: Attempt, request: ImportRequest) -> Path:
    """A folder with only the files that may be opened, so that transformers can find no others."""
    source = request.source
    if isinstance(source, Upload):
        hashes = sources.uploaded_files(source, attempt.store)
        files = {name: attempt.store.checked_path(sha256) for name, sha256 in hashes.items()}
    elif sources.is_hub_id(source):
        files = _downloaded(source)
    else:
        files = sources.local_files(source, attempt.registry.settings.import_roots)
    config = sources.read_json(files["config.json"], "config.json") if "config.json" in files else {}
    if config.get("quantization_config"):
        raise Invalid(f"source: {request.name} is quantised. Import its unquantised weights.")
    return linked(files, attempt.scratch / "source")


def linked(files: dict[str, Path], folder: Path) -> Path:
    """Make a folder of these files, in which no config points to anything outside."""
    for name, path in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(("config.json", "special_tokens_map.json")):
            (folder / name).write_text(json.dumps(_self_contained(sources.read_json(path, name))))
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

    if not fetch("config.json") and not fetch(sources.ADAPTER[0]):
        raise Invalid(
            f"source: the Hub has no model {source!r}, or this worker may not read it. "
            "A folder needs an absolute path."
        )
    for weights in sources.WEIGHTS_FILES:
        if path := fetch(weights):
            break
    else:
        raise Invalid(
            f"source: {source} has no safetensors weights. Pickled ones can run code, and are not loaded."
        )
    names = sources.wanted(source, [weights], sources.read_json(path) if weights == sources.INDEX else None)
    fetched = {name: fetch(name) for name in names}
    files = {name: path for name, path in fetched.items() if path}
    sources.require(source, names, files)
    return files
