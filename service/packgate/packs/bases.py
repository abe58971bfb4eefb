"""Which stored pack an adapter was made for."""

import re
from typing import Any

from sqlmodel import Session, col, select

from packgate.core.errors import Invalid, missing_is_invalid
from packgate.packs import packs, revisions
from packgate.storage.tables import Pack


def of_adapter(session: Session, model: str, config: dict[str, Any], base: str | None) -> Pack:
    """The one that `base` names, or else the adapter's own config."""
    if config.get("peft_type") != "LORA":
        raise Invalid(f"source: the adapter's type is {config.get('peft_type')!r}, and only LORA is merged.")
    name = base or str(config.get("base_model_name_or_path")).rstrip("/")
    if name.startswith(f"{revisions.OWNER}/"):
        with missing_is_invalid():
            revision = "main" if base else str(config.get("revision") or "main")
            return packs.with_weights(revisions.find(session, name.partition("/")[2], revision))
    if pack := _named(session, model, name):
        return packs.with_weights(pack)
    if not (production := packs.production(session, model)[0]):
        raise Invalid(f"base: the adapter is for {name!r}, which is no stored pack. Import it first.")
    raise Invalid(
        f"base: the adapter is for {name!r}, which is no stored pack. Production is {production.id}, from "
        f"{origin(session, production)!r}. Import the adapter's base, or name a pack of it as `base`."
    )


def origin(session: Session, pack: Pack) -> str | None:
    """The source of the whole model that it descends from."""
    while pack.parent:
        pack = packs.get(session, pack.parent)
    return pack.source


def _named(session: Session, model: str, name: str) -> Pack | None:
    imported = (col(Pack.source) == name) | col(Pack.source).startswith(f"{name}@", autoescape=True)
    tests = [col(Pack.id) == name, imported & col(Pack.parent).is_(None)]
    # The folders of `packgate pull` and of the Hub's cache end in a digest, or in the start of one.
    if digest := re.search(r"(?:^|/)([0-9a-f]{40,64})$", name):
        tests.append(col(Pack.digest).startswith(digest[1]))
    nearest = select(Pack).order_by(col(Pack.model) != model, col(Pack.seq).desc()).limit(1)
    return next((pack for test in tests if (pack := session.exec(nearest.where(test)).first())), None)
