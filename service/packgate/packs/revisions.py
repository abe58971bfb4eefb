"""The names by which Hub clients know a model's releases. No other pack has one."""

import re

from sqlmodel import Session, col, select

from packgate.core.errors import NotFound
from packgate.packs import packs
from packgate.storage.tables import Pack, Release

OWNER = "packgate"
BRANCHES = ("main", "production")


def commit(pack: Pack) -> str:
    return pack.digest[:40]


def find(session: Session, model: str, revision: str) -> Pack:
    """By a branch, a release's number, or a pack's id, digest or commit."""
    if revision in BRANCHES:
        pack = packs.production(session, model)[0]
    else:
        if number := re.fullmatch("v?([0-9]{1,9})", revision):
            named = (col(Release.model) == model) & (col(Release.number) == int(number[1]))
        elif re.fullmatch("[0-9a-f]{40,64}", revision):
            named = (col(Pack.model) == model) & col(Pack.digest).between(revision, revision.ljust(64, "f"))
        else:
            named = (col(Pack.model) == model) & (col(Pack.id) == revision)
        pack = session.exec(
            select(Pack).join(Release, col(Release.pack) == Pack.id).where(named).limit(1)
        ).first()
    if not pack:
        raise NotFound(f"The model {model!r} has no release {revision!r}.")
    return pack
