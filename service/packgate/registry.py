"""The database and the store of one installation."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import URL, Connection, create_engine, event
from sqlmodel import Session

from packgate.settings import Settings
from packgate.store import Store


class Registry:
    def __init__(self, settings: Settings) -> None:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.settings = settings
        self.store = Store(settings.home / "store")
        # It holds secrets of webhooks and endpoints, and the folder may be older and open to others.
        (database := settings.home / "packgate.sqlite").touch(mode=0o600)
        url = URL.create("sqlite", database=str(database))
        self.engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", _begin)
        self._writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. It takes SQLite's write lock first, so what it reads stays true."""
        with Session(self._writer, expire_on_commit=False) as session, session.begin():
            yield session

    def migrate(self) -> None:
        import packgate_migrations

        with (self.settings.home / "migrate.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self._writer.begin() as connection:
                packgate_migrations.upgrade(connection)


def _configure(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # `_begin` starts transactions, not the driver
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    connection.exec_driver_sql(connection.get_execution_options().get("begin", "BEGIN"))
