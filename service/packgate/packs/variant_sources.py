"""The files that make a variant: one model in GGUF, or the folder of a quantised one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from packgate.core.errors import Invalid
from packgate.packs import sources
from packgate.schemas.requests import Upload
from packgate.storage.store import Store

_GGUF_NAME = re.compile(r"\w[\w.+-]*?(?:-(?P<part>\d{5})-of-(?P<parts>\d{5}))?\.gguf", re.ASCII)

Content = TypeVar("Content")


def is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def uploaded_files(upload: Upload, store: Store) -> dict[str, str]:
    """Their hashes, by name."""
    sources.require_uploaded(upload, store)
    if found := {name: sha256 for name, sha256 in upload.files.items() if is_gguf(name)}:
        return _one_gguf_model(found)
    return _no_adapter(sources.uploaded_files(upload, store))


def local_files(source: str, roots: Sequence[Path]) -> dict[str, Path]:
    """By name, from a GGUF file or a folder."""
    given = Path(source)
    if not given.is_absolute():
        raise Invalid(f"source: {source!r} is not an absolute path.")
    place = sources.inside(given, roots)
    if not place.exists():
        raise Invalid(f"source: there is no {source}.")
    paths = place.iterdir() if place.is_dir() else [given]
    if found := {path.name: sources.inside(path, roots) for path in paths if is_gguf(path.name)}:
        return _one_gguf_model(found)
    return _no_adapter(sources.local_files(source, roots))


def _no_adapter(files: dict[str, Content]) -> dict[str, Content]:
    if sources.ADAPTER[0] in files:
        raise Invalid("source: it is an adapter. Push it as a pack, and make that pack's variant `lora`.")
    return files


def _one_gguf_model(files: dict[str, Content]) -> dict[str, Content]:
    """One file, or all the parts of a split one, with the suffix in lower case."""
    named = {f"{Path(name).stem}.gguf": files[name] for name in sorted(files)}
    numbers = []
    for name in named:
        parts = _GGUF_NAME.fullmatch(name)
        if not parts:
            raise Invalid(f"source: the name {name!r} may have only letters, digits and . _ + -")
        numbers.append((int(parts["part"] or 1), int(parts["parts"] or 1)))
    if numbers != [(part, len(files)) for part in range(1, len(files) + 1)]:
        given = ", ".join(named)[:300]
        raise Invalid(f"source: a variant is one GGUF file, or all the parts of one. This has {given}.")
    return named
