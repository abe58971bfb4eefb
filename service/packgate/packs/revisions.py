"""The names by which Hub clients know a model's releases and its candidate. No other pack has one."""

import re

from sqlmodel import Session, col, select

from packgate.core.errors import NotFound
from packgate.packs import packs
from packgate.storage.tables import Pack, Release

OWNER = "packgate"
CANDIDATE = "candidate"
BRANCHES = ("main", "production", CANDIDATE)


def commit(pack: Pack) -> str:
    return pack.digest[:40]


def find(session: Session, model: str, revision: str) -> Pack:
    """By a branch, a release's number, or a pack's id, digest or commit."""
    if revision == CANDIDATE:
        pack = packs.candidate(session, model)
        if not pack:
            raise NotFound(f"The model {model!r} has no candidate: no pack waits with a passing report.")
    elif revision in BRANCHES:
        pack, _ = packs.production(session, model)
    else:
        pack = _released(session, model, revision) or _candidate_named(session, model, revision)
    if not pack:
        raise NotFound(f"The model {model!r} has no release {revision!r}.")
    return pack


def _released(session: Session, model: str, revision: str) -> Pack | None:
    if number := re.fullmatch("v?([0-9]{1,9})", revision):
        named = (col(Release.model) == model) & (col(Release.number) == int(number[1]))
    elif _is_commit(revision):
        named = (col(Pack.model) == model) & col(Pack.digest).between(revision, revision.ljust(64, "f"))
    else:
        named = (col(Pack.model) == model) & (col(Pack.id) == revision)
    return session.exec(
        select(Pack).join(Release, col(Release.pack) == Pack.id).where(named).limit(1)
    ).first()


def _candidate_named(session: Session, model: str, revision: str) -> Pack | None:
    """Clients resolve a branch once, and then fetch each file by its commit."""
    pack = packs.candidate(session, model)
    if pack and (pack.id == revision or (_is_commit(revision) and pack.digest.startswith(revision))):
        return pack
    return None


def _is_commit(revision: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40,64}", revision))
