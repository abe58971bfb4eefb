"""Endpoints' keys, encrypted under a secret that is neither in the database nor in a backup."""

import base64
import hashlib
import secrets

from cryptography.fernet import Fernet, InvalidToken
from sqlmodel import col, select

from packgate.core.errors import Invalid
from packgate.critics import endpoints
from packgate.storage.registry import Registry
from packgate.storage.tables import Endpoint

SECRET = "secret"  # its name in the store, which all the processes of an installation share
_MARK = "encrypted "  # no key has a space


def encrypted(registry: Registry, key: str) -> str:
    return _MARK + _cipher(registry).encrypt(key.encode()).decode()


def with_key(registry: Registry, name: str) -> Endpoint:
    """A copy of the endpoint, with its key in clear."""
    with registry.read() as session:
        endpoint = Endpoint(**endpoints.get(session, name).model_dump())
    if endpoint.key:
        try:
            endpoint.key = _cipher(registry).decrypt(endpoint.key.removeprefix(_MARK)).decode()
        except InvalidToken:
            raise Invalid(
                f"The key of the endpoint {name!r} was encrypted under another secret, as after a restore. "
                "Give it its key again with packgate endpoint set, or set the same PACKGATE_SECRET_KEY."
            ) from None
    return endpoint


def encrypt_stored(registry: Registry) -> None:
    """Those that a database of schema 0002 holds in clear."""
    in_clear = select(Endpoint).where(col(Endpoint.key).not_like(f"{_MARK}%"))
    with registry.read() as session:
        keys = {endpoint.key for endpoint in session.exec(in_clear)}
    by_key = {key: encrypted(registry, key) for key in keys if key}
    if by_key:
        with registry.write() as session:
            for endpoint in session.exec(in_clear).all():
                endpoint.key = by_key.get(endpoint.key or "", endpoint.key)


def _cipher(registry: Registry) -> Fernet:
    given = registry.settings.secret_key
    secret = given.get_secret_value() if given else _stored_secret(registry)
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(secret.encode()).digest()))


def _stored_secret(registry: Registry) -> str:
    if secret := registry.store.note(SECRET):
        return secret
    with registry.write():  # so that two processes do not each make one
        secret = registry.store.note(SECRET)
        if not secret:
            secret = secrets.token_urlsafe(32)
            registry.store.set_note(SECRET, secret)
    return secret
