"""Which packs a caller may read. The scope `serve` reaches only those that the Hub protocol serves."""

from sqlmodel import Session

from packgate.core.errors import Forbidden, NotFound
from packgate.packs import packs, revisions
from packgate.server.auth.tokens import Caller
from packgate.storage.tables import Pack


def readable_pack(session: Session, caller: Caller, id: str) -> Pack:
    pack = packs.get(session, id)
    if caller.may("read"):
        return pack
    caller.require("serve")
    try:
        return revisions.find(session, pack.model, pack.id)
    except NotFound as error:
        raise Forbidden(f"The pack {id} is no release or candidate, so it needs the scope 'read'.") from error
