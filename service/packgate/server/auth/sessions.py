"""A browser's stand-in for a token: a cookie, and a link that is exchanged for one, once."""

import secrets
from datetime import timedelta

from sqlalchemy import bindparam
from sqlmodel import Session, col, delete

from packgate.core.errors import Forbidden, Unauthenticated
from packgate.server.auth import tokens
from packgate.server.auth.tokens import Caller
from packgate.storage.registry import Registry
from packgate.storage.tables import BrowserSession, Token, now

COOKIE = "packgate"
COOKIE_LASTS = timedelta(days=7)
LINK_LASTS = timedelta(minutes=15)

_BY_COOKIE = tokens.LIVE.join(BrowserSession, col(BrowserSession.token) == Token.id).where(
    BrowserSession.sha256 == bindparam("sha256"),
    col(BrowserSession.is_link).is_(False),
    BrowserSession.expires_at > bindparam("now"),
)


def sign_in(session: Session, token: str) -> str:
    """The cookie's value."""
    live = session.exec(tokens.LIVE.where(Token.id == token)).first()
    if not live:
        raise Unauthenticated("The token is unknown or revoked.")
    caller = Caller._make(live)
    if not caller.may("read"):
        raise Forbidden(f"The pages need the scope 'read', and the token has {', '.join(caller.scopes)}.")
    return _begin(session, token, is_link=False)


def _begin(session: Session, token: str, *, is_link: bool) -> str:
    session.exec(delete(BrowserSession).where(col(BrowserSession.expires_at) < now()))
    secret, ends = secrets.token_urlsafe(32), now() + (LINK_LASTS if is_link else COOKIE_LASTS)
    session.add(BrowserSession(sha256=tokens.hashed(secret), token=token, is_link=is_link, expires_at=ends))
    return secret


def link(session: Session, token: str) -> str:
    return f"/sign-in?code={_begin(session, token, is_link=True)}"


def exchange(session: Session, code: str) -> str:
    found = session.get(BrowserSession, tokens.hashed(code))
    if not found or not found.is_link or found.expires_at < now():
        raise Unauthenticated("This link has been used, or is too old. packgate sign-in prints a new one.")
    session.delete(found)
    return sign_in(session, found.token)


def end(session: Session, cookie: str) -> None:
    session.exec(delete(BrowserSession).filter_by(sha256=tokens.hashed(cookie)))


async def signed_in(registry: Registry, cookie: str) -> Caller | None:
    found = await registry.first_row(_BY_COOKIE, sha256=tokens.hashed(cookie), now=now())
    return Caller._make(found) if found else None
