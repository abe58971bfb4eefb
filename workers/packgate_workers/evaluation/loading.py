"""What answers for a pack or a variant: packgate's own engine, or the runner that the gate names."""

import json
from contextlib import nullcontext
from functools import lru_cache
from pathlib import Path

from packgate.core.errors import Invalid
from packgate.core.hashing import digest
from packgate.packs import lineage, packs
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.engine import adapters
from packgate_workers.engine.model import Model
from packgate_workers.engine.tokens import Tokenizer
from packgate_workers.runners import config, processes
from packgate_workers.runners.config import Files, Runner
from packgate_workers.runners.server import Server, serving


def has_runner(attempt: Attempt, pack: Pack) -> bool:
    return pack.digest in attempt.runners


def runner(attempt: Attempt, pack: Pack) -> dict[str, str] | None:
    """Its name, its engine and that engine's version, which is asked once in an attempt."""
    if not has_runner(attempt, pack):
        return None
    name, own = _named(attempt, pack)
    known = attempt.scratch / f"runner-{name}.version"
    if not known.exists():
        known.write_text(processes.version(name, own, attempt.scratch / f"runner-{name}.version.log"))
    return {"runner": name, "engine": own.engine_name, "engine_version": known.read_text()}


def runner_settings(attempt: Attempt, pack: Pack) -> str:
    """A digest of those that can change an output."""
    _, own = _named(attempt, pack)
    return digest([own.model_dump(exclude={"start_seconds", "answer_seconds"}), own.engine.command])


def server(attempt: Attempt, pack: Pack) -> Server:
    """It runs until another model is needed, or the attempt ends."""
    name, own = _named(attempt, pack)
    log = attempt.scratch / f"runner-{name}.log"
    return attempt.hold(f"{pack.digest} in {name}", lambda: serving(name, own, _files(attempt, pack), log))


def model(attempt: Attempt, pack: Pack) -> Model:
    """An adapter is not merged, as a server of adapters does not merge it."""
    base = base_of(attempt, pack)
    if base is None:
        if pack.variant and not _is_plain(attempt, pack):
            raise Invalid(
                f"The variant {pack.variant!r} is gated through the engine that serves it. Name a runner "
                f'in the gate: "variants": {{"{pack.variant}": {{"runner": "NAME"}}}}.'
            )
        return attempt.model(pack)

    def adapted() -> Model:
        loaded = Model(attempt.folder(base), memory_share=attempt.memory_share)
        adapters.attach(loaded.network, attempt.folder(pack))
        loaded.tokenizer = tokenizer(attempt, pack)
        return loaded

    return attempt.hold(pack.digest, lambda: nullcontext(adapted()))


def tokenizer(attempt: Attempt, pack: Pack) -> Tokenizer:
    """It reads no weights, so a pack whose answers are all cached is never loaded.

    A variant that has none of its own uses its pack's.
    """
    if pack.variant and pack.parent and not _has_configs(pack):
        with attempt.read() as session:
            pack = packs.get(session, pack.parent)
    folder = attempt.scratch / f"tokenizer-{pack.digest}"
    if not folder.exists():
        weights = packs.weights(pack.files)
        attempt.store.check_out([file for file in pack.files if file["sha256"] not in weights], folder)
    return _load_tokenizer(folder)


_load_tokenizer = lru_cache(maxsize=2)(Tokenizer)


def base_of(attempt: Attempt, pack: Pack) -> Pack | None:
    """For a variant that is an adapter, the imported model that it is served over."""
    if not any(file["path"] == adapters.CONFIG for file in pack.files):
        return None
    with attempt.read() as session:
        return lineage.root(session, pack)


def _has_configs(pack: Pack) -> bool:
    names = {file["path"] for file in pack.files}
    return names >= {"config.json", "tokenizer_config.json", "generation_config.json"}


def _is_plain(attempt: Attempt, variant: Pack) -> bool:
    """Whether it is a folder that packgate's own engine can load, as it would a pack."""
    if not _has_configs(variant):
        return False
    settings = json.loads((attempt.folder(variant) / "config.json").read_bytes())
    return "dtype" in settings and "quantization_config" not in settings


def _named(attempt: Attempt, pack: Pack) -> tuple[str, Runner]:
    name = attempt.runners[pack.digest]
    return name, config.named(attempt.registry.settings, name)


def _files(attempt: Attempt, pack: Pack) -> Files:
    folder = attempt.folder(pack)
    if base := base_of(attempt, pack):
        return Files(attempt.folder(base), adapter=folder)
    parts = _gguf_parts(pack)
    if not parts:
        return Files(folder)
    # llama.cpp lists a model by its file's name, and finds the parts of a split one by their numbers.
    links: list[Path] = []
    for number, part in enumerate(parts, 1):
        numbered = f"-{number:05}-of-{len(parts):05}" if len(parts) > 1 else ""
        links.append(attempt.scratch / f"{pack.digest}{numbered}.gguf")
        if not links[-1].exists():
            links[-1].symlink_to(folder / part)
    return Files(links[0])


def _gguf_parts(pack: Pack) -> list[str]:
    return sorted(file["path"] for file in pack.files if file["path"].endswith(".gguf"))
