"""API tokens. Only their hashes are stored."""

import hashlib
import os
import secrets
from typing import Literal, NamedTuple

from sqlalchemy import bindparam
from sqlmodel import Session, col, select

from packgate.client.connection import ADMIN_FILE
from packgate.core.errors import Forbidden, NotFound, Unauthenticated
from packgate.storage import changes
from packgate.storage.registry import Registry
from packgate.storage.tables import Token, now

Scope = Literal["serve", "read", "submit", "curate", "release", "admin"]


LIVE = select(Token.id, Token.name, Token.scopes).where(col(Token.revoked_at).is_(None))
_BY_SECRET = LIVE.where(Token.sha256 == bindparam("sha256"))


class Caller(NamedTuple):
    id: str  # of the token
    name: str
    scopes: list[str]

    def may(self, *any_of: str) -> bool:
        return not {"admin", *any_of}.isdisjoint(self.scopes)

    def require(self, *any_of: str) -> None:
        if not self.may(*any_of):
            raise Forbidden(
                f"This needs the scope {any_of[0]!r}, and the token has {', '.join(self.scopes)}."
            )


def create(session: Session, name: str, scopes: list[Scope], actor: str) -> tuple[Token, str]:
    # llama.cpp sends a token only if it looks like the Hub's: hf_, and then letters and digits.
    prefix = "hf" if "serve" in scopes else "pg"
    secret = f"{prefix}_{secrets.token_hex(32)}"
    token = Token(name=name, sha256=hashed(secret), scopes=sorted(set(scopes)))
    session.add(token)
    changes.record(session, actor, "token.created", token.id, name=name, scopes=token.scopes)
    return token, secret


async def authenticate(registry: Registry, secret: str) -> Caller:
    if not (found := await registry.first_row(_BY_SECRET, sha256=hashed(secret))):
        raise Unauthenticated("The token is unknown or revoked.")
    return Caller._make(found)


def any_made(session: Session) -> bool:
    return Token.find(session) is not None


def find(session: Session, secret: str) -> Caller | None:
    found = session.exec(_BY_SECRET, params={"sha256": hashed(secret)}).first()
    return Caller._make(found) if found else None


def revoke(session: Session, id: str, actor: str) -> None:
    if not (token := Token.find(session, id=id)):
        raise NotFound(f"There is no token {id!r}.")
    if not token.revoked_at:
        token.revoked_at = now()
        changes.record(session, actor, "token.revoked", id, name=token.name)


def write_admin_file(registry: Registry, *, only_if_none: bool) -> None:
    with registry.write() as session:
        if only_if_none and any("admin" in scopes for *_, scopes in session.exec(LIVE)):
            return
        _, secret = create(session, "admin", ["admin"], "command line")
        path = registry.settings.home / ADMIN_FILE
        path.unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secret)


def hashed(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
