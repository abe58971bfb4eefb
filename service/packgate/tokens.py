"""API tokens. Only their hashes are stored."""

import hashlib
import os
import secrets
from typing import Literal

from sqlmodel import Session, col, select

from packgate.errors import NotFound, Unauthenticated
from packgate.registry import Registry
from packgate.tables import Token, now

Scope = Literal["read", "submit", "release", "admin"]
ADMIN_FILE = "admin.token"


def create(session: Session, name: str, scopes: list[Scope]) -> tuple[Token, str]:
    secret = f"pg_{secrets.token_urlsafe(32)}"
    session.add(token := Token(name=name, sha256=_hash(secret), scopes=sorted(set(scopes))))
    return token, secret


def authenticate(session: Session, secret: str) -> Token:
    token = session.exec(select(Token).where(Token.sha256 == _hash(secret))).first()
    if token is None or token.revoked_at:
        raise Unauthenticated("The token is unknown or revoked.")
    return token


def revoke(session: Session, id: str) -> None:
    if not (token := session.exec(select(Token).where(Token.id == id)).first()):
        raise NotFound(f"There is no token {id!r}.")
    token.revoked_at = token.revoked_at or now()


def write_admin_file(registry: Registry, *, only_if_none: bool) -> None:
    with registry.write() as session:
        live = session.exec(select(Token).where(col(Token.revoked_at).is_(None)))
        if only_if_none and any("admin" in token.scopes for token in live):
            return
        _, secret = create(session, "admin", ["admin"])
        (path := registry.settings.home / ADMIN_FILE).unlink(missing_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w") as file:
            file.write(secret)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
