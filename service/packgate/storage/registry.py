"""The database and the store of one installation."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from sqlalchemy.exc import OperationalError
from sqlmodel import Session

from packgate.core import logs
from packgate.core.errors import PackgateError
from packgate.core.settings import Settings
from packgate.storage.database import Postgres, Sqlite
from packgate.storage.store import Store

DATABASE_FILE = "packgate.sqlite"


class Registry:
    def __init__(self, settings: Settings, *, for_worker: bool = False) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.on_write: list[threading.Event] = []
        self.store = Store(settings.home / "store") if not settings.store_url else _bucket(settings)
        self.database: Sqlite | Postgres
        if settings.database_url:
            # A worker sits out a restart, and must not hold up others' heartbeats if it freezes.
            idle, wait = (settings.lease_seconds / 2, settings.lease_seconds) if for_worker else (60, 0)
            url = settings.database_url.get_secret_value()
            self.database = Postgres(url, idle_seconds=idle, wait_seconds=wait)
        else:
            self.database = Sqlite(settings.home / DATABASE_FILE)
        self.engine = self.database.engine
        # The first row of one query, for the paths that every request takes.
        self.first_row = self.database.first_row

    @classmethod
    def opened(cls, *, for_worker: bool = False) -> Self:
        """The one that the environment names, for a process that is starting."""
        settings = Settings()
        logs.set_up(settings.log_level)
        registry = cls(settings, for_worker=for_worker)
        try:
            registry.migrate()
        except OperationalError as error:
            raise PackgateError(f"The database cannot be opened: {error.orig}") from error
        return registry

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self.database.snapshot() as connection, Session(connection) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction, while no other writes."""
        with (
            self.database.transaction() as connection,
            Session(connection, expire_on_commit=False) as session,
        ):
            yield session
            session.flush()
        for listener in self.on_write:
            listener.set()

    def migrate(self) -> None:
        from alembic.util import CommandError

        import packgate_migrations

        try:
            with self.database.transaction() as connection:
                packgate_migrations.upgrade(connection)
        except CommandError as error:
            raise PackgateError(
                f"The database is from a newer packgate. Upgrade this one. {error}"
            ) from error


def _bucket(settings: Settings) -> Store:
    from packgate.storage.bucket import Bucket

    return Bucket(settings.store_url or "", settings.home / "cache", int(settings.cache_gb * 1e9))
