"""Where an import may read from, and which of the files there are ever opened."""

import json
import re
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from packgate.core.errors import Invalid
from packgate.schemas.requests import Upload
from packgate.storage.store import Store

MAX_JSON_BYTES = 64 * 2**20
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")
WEIGHTS, INDEX = "model.safetensors", "model.safetensors.index.json"
WEIGHTS_FILES = (WEIGHTS, INDEX, ADAPTER[1])
TOKENIZER = (
    "tokenizer.json",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
    "additional_chat_templates/tool_use.jinja",
    "tokenizer.model",
    "vocab.json",
    "merges.txt",
)
PROCESSOR = (
    "processor_config.json",
    "preprocessor_config.json",
    "video_preprocessor_config.json",
    "chat_template.json",
)
BESIDE_WEIGHTS = ("config.json", "generation_config.json", *TOKENIZER, *PROCESSOR)
# Where `mlflow.transformers` puts what belongs beside the weights.
MLFLOW_PARTS = ("components/tokenizer", "components/processor", "components/image_processor")


def is_hub_id(source: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)?(@\w[\w./-]*)?", source, re.A)) and ".." not in source


def inside(path: Path, roots: Sequence[Path]) -> Path:
    """The path with its links resolved, if that lies under one of the roots."""
    if not any(path.resolve().is_relative_to(root.expanduser().resolve()) for root in roots):
        raise Invalid(f"source: {path} is not under a folder that PACKGATE_IMPORT_ROOTS names.")
    return path.resolve()


def local_files(source: str, roots: Sequence[Path]) -> dict[str, Path]:
    """The files of a model or adapter folder, by name. No link may lead out of the roots."""
    if is_mlflow_uri(source):
        raise Invalid(f"source: the server does not read MLflow. Send {source} with packgate push.")
    if not Path(source).is_absolute():
        raise Invalid(f"source: {source!r} is neither a Hugging Face id nor an absolute path.")
    return files_in(inside(Path(source), roots), partial(inside, roots=roots))


def files_in(folder: Path, checked: Callable[[Path], Path] = lambda path: path) -> dict[str, Path]:
    source = str(folder)
    if not folder.is_dir():
        raise Invalid(f"source: there is no folder {source}.")
    main = weights_folder(folder)
    places = [main] if main == folder else [main, *(folder / part for part in MLFLOW_PARTS)]
    present = {path.name for path in checked(main).iterdir()}
    names = wanted(source, present, read_json(checked(main / INDEX)) if INDEX in present else None)
    files = {}
    for name in names:
        if found := [place / name for place in places if (place / name).is_file()]:
            files[name] = checked(found[0])
    require(source, names, files)
    return files


def weights_folder(folder: Path) -> Path:
    """The folder itself, unless it is in MLflow's layout."""
    if not (folder / "MLmodel").is_file() or any((folder / name).exists() for name in WEIGHTS_FILES):
        return folder
    for weights in (folder / "peft", folder / "model"):
        if weights.is_dir():
            return weights
    raise Invalid(
        "source: this MLflow model has no weights of the transformers flavor. If it was logged with "
        "save_pretrained=False, import the Hugging Face id that its file MLmodel names."
    )


def is_mlflow_uri(source: str) -> bool:
    return source.startswith(("models:/", "runs:/"))


@contextmanager
def from_mlflow(uri: str) -> Iterator[tuple[str, Path]]:
    """Download a model, by MLflow's own settings. Gives its lasting name, and a temporary folder."""
    try:
        mlflow = import_module("mlflow")
    except ModuleNotFoundError as error:
        raise Invalid(f"source: {uri} needs MLflow. Install it with pip install mlflow.") from error
    with tempfile.TemporaryDirectory() as scratch:
        try:
            if aliased := re.fullmatch("models:/([^/]+)@([^/@]+)", uri):
                found = mlflow.MlflowClient().get_model_version_by_alias(*aliased.groups())
                uri = f"models:/{found.name}/{found.version}"
            folder = mlflow.artifacts.download_artifacts(uri, dst_path=scratch)
        except mlflow.MlflowException as error:
            raise Invalid(f"source: MLflow does not give out {uri}: {error}"[:600]) from error
        yield uri, Path(folder)


def require_uploaded(upload: Upload, store: Store) -> None:
    for name, sha256 in upload.files.items():
        stat = store.stat(sha256)
        if not stat:
            raise Invalid(f"source: the store lacks {name}. Send it to PUT /files/{sha256}.")
        if name in (INDEX, ADAPTER[0]) and stat.size > MAX_JSON_BYTES:
            raise Invalid(f"source: {name} is larger than {MAX_JSON_BYTES // 2**20} MiB.")


def uploaded_files(upload: Upload, store: Store) -> dict[str, str]:
    """The hashes of the files that are worth opening, by name."""
    require_uploaded(upload, store)
    index = read_json(store.path(upload.files[INDEX]), INDEX) if INDEX in upload.files else None
    names = wanted(upload.name, upload.files, index)
    require(upload.name, names, upload.files)
    return {name: upload.files[name] for name in names if name in upload.files}


def wanted(source: str, present: Collection[str], index: dict[str, Any] | None) -> list[str]:
    """The names worth opening. Pickles and code are never among them."""
    if WEIGHTS in present:
        return [WEIGHTS, *BESIDE_WEIGHTS]
    if index is not None:
        places = index.get("weight_map")
        shards = sorted({str(shard) for shard in places.values()}) if isinstance(places, dict) else []
        if not shards or not all(re.fullmatch(r"\w[\w.-]*\.safetensors", shard) for shard in shards):
            raise Invalid(f"source: {INDEX} must name safetensors files that lie beside it.")
        return [INDEX, *shards, *BESIDE_WEIGHTS]
    if ADAPTER[1] in present:
        return [*ADAPTER, *TOKENIZER, *PROCESSOR]
    if checkpoints := [name for name in present if name.startswith("checkpoint-")]:
        last = max(checkpoints, key=lambda name: (len(name), name))
        raise Invalid(f"source: {source} has only checkpoints. Name one, such as {source}/{last}.")
    if any(name.endswith((".bin", ".bin.index.json", ".pt", ".pth", ".ckpt", ".pkl")) for name in present):
        raise Invalid(
            f"source: {source} has only pickled weights, which can run code. Save it as safetensors."
        )
    raise Invalid(f"source: {source} has no {WEIGHTS} and no {ADAPTER[1]}.")


def require(source: str, names: Sequence[str], found: Collection[str]) -> None:
    for name in names:
        if name not in found and (name.endswith(".safetensors") or name in ("config.json", ADAPTER[0])):
            raise Invalid(f"source: {source} lacks {name}.")


def read_json(path: Path, name: str = "") -> dict[str, Any]:
    name = name or path.name
    if path.stat().st_size > MAX_JSON_BYTES:
        raise Invalid(f"source: {name} is larger than {MAX_JSON_BYTES // 2**20} MiB.")
    try:
        value = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{name} is not JSON: {error}") from error
    if not isinstance(value, dict):
        raise Invalid(f"{name} is not a JSON object.")
    return value
