"""Which packs a caller may read. The scope `serve` reaches only those that the Hub protocol serves."""

from sqlmodel import Session

from packgate.core.errors import Forbidden, NotFound
from packgate.packs import packs, revisions, variants
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Pack


def readable_pack(session: Session, caller: Caller, id: str) -> Pack:
    pack = packs.get(session, id)
    if caller.may("read"):
        return pack
    caller.require("serve")
    if not is_served(session, pack):
        raise Forbidden(
            f"The pack {id} is no release or candidate, nor served with one, so it needs the scope 'read'."
        )
    return pack


def is_served(session: Session, pack: Pack) -> bool:
    if pack.variant:
        parent = variants.pack_of(session, pack)
        return is_served(session, parent) and pack in variants.served(session, parent).values()
    try:
        revisions.find(session, pack.model, pack.id)
    except NotFound:
        return False
    return True
