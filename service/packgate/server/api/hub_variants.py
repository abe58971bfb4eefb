"""The two ways in which Hub clients reach a variant: as a revision, and as a GGUF file of its pack."""

import re

from sqlmodel import Session, col, select

from packgate.core.errors import NotFound
from packgate.packs import revisions, variants
from packgate.schemas.files import File
from packgate.server.auth.serving import is_served
from packgate.storage.tables import Pack

_GGUF_SUFFIX = re.compile(r"(-\d{5}-of-\d{5})?\.gguf$")


def find(session: Session, model: str, revision: str) -> Pack:
    """A pack by its revision, or a variant by REVISION+NAME or by its own commit."""
    of, plus, name = revision.partition("+")
    if plus:
        served = variants.served(session, revisions.find(session, model, of))
        if name not in served:
            raise NotFound(f"The revision {of!r} of {model!r} serves no variant {name!r}.")
        return served[name]
    try:
        return revisions.find(session, model, revision)
    except NotFound:
        variant = _by_commit(session, model, revision)
        if not variant:
            raise
        return variant


def _by_commit(session: Session, model: str, commit: str) -> Pack | None:
    if not re.fullmatch("[0-9a-f]{40}", commit):
        return None
    query = select(Pack).where(Pack.model == model, col(Pack.digest).between(commit, commit.ljust(64, "f")))
    return next((pack for pack in session.exec(query).all() if is_served(session, pack)), None)


def gguf_files(session: Session, pack: Pack) -> list[File]:
    """The files of the pack's variants in GGUF, named and ordered for llama.cpp's -hf REPO:NAME.

    It takes the first path that has NAME before a dot or a dash, so short names go first. It never fetches
    a path of one commit twice, so each path holds its variant's digest, and a replacement has a new one.
    """
    found = []
    for name, variant in sorted(variants.served(session, pack).items(), key=lambda item: len(item[0])):
        for file in variant.files:
            if suffix := _GGUF_SUFFIX.search(file["path"]):
                path = f"{variant.digest[:16]}/{name}{suffix[0]}"
                found.append(File(path=path, size=file["size"], sha256=file["sha256"]))
    return found
