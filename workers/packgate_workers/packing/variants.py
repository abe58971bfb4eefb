"""Store a variant: files that were pushed, the pack's one adapter, or what a converter makes of the pack."""

import sys
from pathlib import Path
from subprocess import PIPE, Popen

from packgate.core.errors import Invalid
from packgate.core.hashing import canonical, digest
from packgate.packs import packs, variant_sources, variants
from packgate.schemas.requests import Upload, VariantRequest
from packgate.storage.tables import Pack
from packgate_workers.attempt import Attempt
from packgate_workers.packing import MANIFEST, adapters, staging
from packgate_workers.runners import keeper

GGUF_MAGIC = b"GGUF"
QUOTED_BYTES = 600


def can_make(attempt: Attempt, pack: Pack, name: str) -> bool:
    return bool(pack.parent) if name == variants.LORA else name in attempt.registry.settings.converters


def stored(attempt: Attempt, request: VariantRequest) -> Pack:
    with attempt.read() as session:
        pack = packs.get(session, request.of)
    attempt.stage("import" if request.source else "convert")
    folder = attempt.scratch / "variant"
    if request.name == variants.LORA:
        attempt.store.check_out(adapters.from_root(attempt, pack), folder)
    elif request.source:
        folder = _staged(attempt, request.source, attempt.registry.settings.import_roots)
    else:
        made = _converted(attempt, pack, request.name)
        folder = _staged(attempt, str(made), [made, attempt.store.root])
    # With these, the same file as a variant of another pack has another digest.
    manifest = {"decoding": pack.decoding, "variant": request.name, "of": pack.digest}
    (folder / MANIFEST).write_bytes(canonical(manifest))

    files = attempt.store.put_folder(folder)
    variant = Pack(
        **pack.model_dump(include={"model", "dtype", "decoding", "versions", "trained_on"}),
        variant=request.name,
        parent=pack.id,
        source=request.source.name if isinstance(request.source, Upload) else request.source,
        digest=digest(files),
        files=files,
        job=attempt.job.id,
    )
    with attempt.write() as (session, job):
        variant = Pack.find(session, model=variant.model, digest=variant.digest) or variant
        packs.require_stored(session, attempt.store, files)
        variant.collected_at = None
        session.add(variant)
        session.flush()
        job.pack = variant.id
    return variant


def _staged(attempt: Attempt, source: str | Upload, roots: list[Path]) -> Path:
    if isinstance(source, Upload):
        hashes = variant_sources.uploaded_files(source, attempt.store)
        files = {name: attempt.store.checked_path(sha256) for name, sha256 in hashes.items()}
    else:
        files = variant_sources.local_files(source, roots)
    for name in filter(variant_sources.is_gguf, files):
        with files[name].open("rb") as file:
            if file.read(len(GGUF_MAGIC)) != GGUF_MAGIC:
                raise Invalid(f"source: {name} is not a GGUF file.")
    attempt.require_space(sum(path.stat().st_size for path in files.values()))
    return staging.linked(files, attempt.scratch / "source")


def _converted(attempt: Attempt, pack: Pack, name: str) -> Path:
    command = attempt.registry.settings.converters.get(name)
    if not command:
        raise Invalid(f"This worker has no converter {name!r} in PACKGATE_CONVERTERS. Give a `source`.")
    attempt.require_space(sum(file["size"] for file in pack.files))
    out, log = attempt.scratch / "converted", attempt.scratch / "converter.log"
    out.mkdir()
    folder = attempt.folder(pack)
    arguments = [word.replace("{pack}", str(folder)).replace("{out}", str(out)) for word in command]
    # The keeper ends the converter when its input closes, and so whenever this process ends.
    kept = [sys.executable, "-P", keeper.__file__, *arguments]
    with log.open("wb") as output, Popen(kept, stdin=PIPE, stdout=output, stderr=output) as process:
        status = process.wait()
    if status:
        said = log.read_bytes()[-QUOTED_BYTES:].decode(errors="replace")
        raise OSError(f"The converter {name!r} ended with the status {status}: {said}")
    return out
