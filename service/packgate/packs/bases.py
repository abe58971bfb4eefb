"""Which stored pack an adapter was made for. Where that is not certain, the user is asked."""

import re
from collections.abc import Sequence
from typing import Any

from sqlmodel import Session, col, select

from packgate.core.errors import Invalid, missing_is_invalid
from packgate.packs import lineage, packs, revisions
from packgate.storage.tables import Pack, Release

_UNSLOTH = re.compile(r"unsloth/(.+?)(?:-unsloth)?(?:-bnb-[48]bit)?", re.I)
# Unsloth's copies keep the names of these publishers' models. Under another owner, a name proves nothing.
_PUBLISHERS = {
    "allenai",
    "deepseek-ai",
    "google",
    "huggingfacetb",
    "ibm-granite",
    "liquidai",
    "meta-llama",
    "microsoft",
    "mistralai",
    "openai",
    "qwen",
    "unsloth",
    "zai-org",
}


def of_adapter(session: Session, model: str, config: dict[str, Any], base: str | None) -> Pack:
    """The one that `base` names, or else the adapter's own config."""
    if config.get("peft_type") != "LORA":
        raise Invalid(f"source: the adapter's type is {config.get('peft_type')!r}, and only LORA is merged.")
    if base:
        return named(session, model, base)
    name, revision = _made_for(config), str(config.get("revision") or "")
    if name.startswith(f"{revisions.OWNER}/") and revision in ("", *revisions.BRANCHES):
        _require_one_production(session, name, revision)
    return named(session, model, f"{name}@{revision}" if revision else name)


def named(session: Session, model: str, name: str) -> Pack:
    """By a pack's id, `packgate/MODEL`, a pulled folder or an import's source, each with any `@revision`."""
    repo, _, revision = name.partition("@")
    if repo.startswith(f"{revisions.OWNER}/"):
        with missing_is_invalid():
            return packs.with_weights(revisions.find(session, repo.partition("/")[2], revision or "main"))
    found = (
        _by_id_or_digest(session, repo)
        or _imported_from(session, name)
        or _imported_from(session, repo)
        or _unquantised(session, repo)
    )
    if not found:
        raise _unknown(session, model, name)
    return packs.with_weights(_only_one([pack for pack in found if pack.model == model] or found, name))


def remark(config: dict[str, Any], origin: str | None) -> str | None:
    """What to tell the user, where the adapter names Unsloth's copy of its base."""
    name = _made_for(config)
    if not _UNSLOTH.fullmatch(name) or name == origin:
        return None
    return f"The adapter was trained on {name}. It is merged into the unquantised weights of {origin}."


def origin(session: Session, pack: Pack) -> str | None:
    """The source of the whole model that it descends from."""
    return lineage.root(session, pack).source


def _made_for(config: dict[str, Any]) -> str:
    return str(config.get("base_model_name_or_path")).rstrip("/")


def _require_one_production(session: Session, name: str, branch: str) -> None:
    """The adapter was trained on whatever was production at some time, and its files do not say when."""
    released = select(Release.pack).filter_by(model=name.partition("/")[2])
    candidates = session.exec(select(Pack.files).where(col(Pack.id).in_(released)))
    if branch == revisions.CANDIDATE or len({packs.weights_id(files) for files in candidates}) > 1:
        raise Invalid(
            f"base: the adapter is for {name} with no fixed revision, and that has been several packs. "
            f"Give the one that it was trained on as `base`: a pack's id, or {name}@RELEASE. "
            f"{name} means production as it is now."
        )


def _by_id_or_digest(session: Session, name: str) -> Sequence[Pack]:
    is_it = col(Pack.id) == name
    # The folders of `packgate pull` and of the Hub's cache end in a digest, or in the start of one.
    if digest := re.search(r"(?:^|/)([0-9a-f]{40,64})$", name):
        is_it |= col(Pack.digest).startswith(digest[1])
    return session.exec(select(Pack).filter_by(variant=None).where(is_it).order_by(col(Pack.seq))).all()


def _imported_from(session: Session, name: str) -> Sequence[Pack]:
    is_it = (col(Pack.source) == name) | col(Pack.source).startswith(f"{name}@", autoescape=True)
    return session.exec(select(Pack).filter_by(parent=None).where(is_it).order_by(col(Pack.seq))).all()


def _unquantised(session: Session, name: str) -> list[Pack]:
    """The imports of the model that Unsloth's copy was made from."""
    if not (copy := _UNSLOTH.fullmatch(name)):
        return []
    found = []
    for id, source in session.exec(
        select(Pack.id, Pack.source).filter_by(parent=None).order_by(col(Pack.seq))
    ):
        owner, _, repo = (source or "").partition("@")[0].partition("/")
        if owner.lower() in _PUBLISHERS and _plain(repo) == _plain(copy[1]):
            found.append(packs.get(session, id))
    return found


def _plain(repo: str) -> str:
    return repo.lower().removeprefix("meta-")


def _only_one(oldest_first: Sequence[Pack], name: str) -> Pack:
    """Packs with the same weights will do alike, and the newest is taken."""
    if len({packs.weights_id(pack.files) for pack in oldest_first}) > 1:
        ids = ", ".join(pack.id for pack in oldest_first[-10:])
        raise Invalid(f"base: {name!r} names packs with different weights: {ids}. Give one as `base`.")
    with_weights = [pack for pack in oldest_first if not pack.collected_at]
    return (with_weights or oldest_first)[-1]


def _unknown(session: Session, model: str, name: str) -> Invalid:
    problem = f"base: the adapter is for {name!r}, which is no stored pack."
    production, _ = packs.production(session, model)
    if not production:
        return Invalid(f"{problem} Import it first.")
    return Invalid(
        f"{problem} Production is {production.id}, from {origin(session, production)!r}. "
        "Import the adapter's base, or name a pack of it as `base`."
    )
