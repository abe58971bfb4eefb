"""SQLite or PostgreSQL. On both, writers take turns, so what a write transaction reads stays true."""

import fcntl
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from sqlalchemy import URL, Connection, Engine, Executable, Row, create_engine, event, make_url, text

_WRITERS_LOCK = int.from_bytes(b"packgate")
_LOG_BYTES = 8 * 2**20
_STILL_READ = "The rows are erased, but a reader keeps old pages alive. Run packgate erase --finish."


class Sqlite:
    def __init__(self, file: Path) -> None:
        # It holds secrets of webhooks and endpoints, and the folder may be older and open to others.
        file.touch(mode=0o600)
        self._lock, self._log = file.with_suffix(".lock"), Path(f"{file}-wal")
        url = URL.create("sqlite", database=str(file))
        self.engine = create_engine(url, connect_args={"timeout": 60}, max_overflow=-1, hide_parameters=True)
        event.listen(self.engine, "connect", self._configure)
        self._known: tuple[Any, dict[Any, Row[Any] | None]] = None, {}

    @staticmethod
    def _configure(connection: Any, _: Any) -> None:
        connection.isolation_level = None  # transactions are begun below, and not by the driver
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @cached_property
    def _watcher(self) -> sqlite3.Connection:
        connection = sqlite3.connect(self.engine.url.database or "", 60, check_same_thread=False)
        weakref.finalize(self, connection.close)
        return connection

    async def first_row(self, query: Executable, **values: Any) -> Row[Any] | None:
        """An answer is kept until SQLite says that any process has written anything."""
        known_at, known = self._known
        version = self._watcher.execute("PRAGMA data_version").fetchall()
        if version != known_at or len(known) > 1000:
            known = {}
            self._known = version, known
        key = (query, *values.items())
        if key not in known:
            # It answers in less time than it takes to hand the work to a thread.
            with self.engine.connect() as connection:
                known[key] = connection.execute(query, values).first()
        return known[key]

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        # SQLite before 3.51.3 can lose a commit that meets another connection's checkpoint.
        # A checkpoint is the last part of a commit, and this lock outlasts it.
        with self._lock.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                self._reserve()
                yield connection

    def _reserve(self) -> None:
        """Room in the write-ahead log, so that on a full disk a job can still fail and a rollback work.

        SQLite reads the log only as far as its checksums hold, and writes over the rest.
        """
        with suppress(OSError):
            lacking = _LOG_BYTES - self._log.stat().st_size
            if lacking > 0:
                with self._log.open("ab") as log:
                    log.write(bytes(lacking))

    def compact(self) -> None:
        """Write the file anew and empty the log, since both keep what was deleted. Writers wait."""
        with self._lock.open("w") as lock, self.engine.connect() as connection:
            fcntl.flock(lock, fcntl.LOCK_EX)
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise TimeoutError(_STILL_READ)
            self._reserve()


class Postgres:
    def __init__(self, url: str, *, idle_seconds: float, wait_seconds: float) -> None:
        """A writer that is silent for `idle_seconds` loses the lock. A restart is awaited `wait_seconds`."""
        given = make_url(url)
        timeouts = {"connect_timeout": "5", "tcp_user_timeout": "15000", "keepalives_idle": "10"}
        self.engine: Engine = create_engine(
            given.set(drivername="postgresql+psycopg", query={**timeouts, **given.query}),
            # Under a stricter level, a writer would see the database as it was before it waited.
            isolation_level="READ COMMITTED",
            max_overflow=-1,
            pool_pre_ping=True,
            hide_parameters=True,
        )
        event.listen(self.engine, "do_connect", self._connect)
        self._idle_seconds, self._wait_seconds = idle_seconds, wait_seconds
        self._writer = threading.Lock()  # so that waiting writers hold one connection between them
        self._readers = CapacityLimiter(16)  # so that no token or alias waits for another route's thread

    def _connect(self, dialect: Any, _: Any, arguments: Any, options: Any) -> Any:
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                return dialect.connect(*arguments, **options)
            except dialect.loaded_dbapi.OperationalError:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.25)

    async def first_row(self, query: Executable, **values: Any) -> Row[Any] | None:
        def run() -> Row[Any] | None:
            with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
                return connection.execute(query, values).first()

        return await to_thread.run_sync(run, limiter=self._readers)

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        with self.engine.connect().execution_options(isolation_level="REPEATABLE READ") as connection:
            connection.begin()
            yield connection

    @contextmanager
    def transaction(self) -> Iterator[Connection]:
        take = text(
            "SELECT set_config('idle_in_transaction_session_timeout', :idle, true), "
            "pg_advisory_xact_lock(:lock)"
        )
        with self._writer, self.engine.begin() as connection:
            connection.execute(take, {"idle": f"{self._idle_seconds:g}s", "lock": _WRITERS_LOCK})
            yield connection

    def compact(self) -> None:
        """Write each table anew. A deleted row would be copied while an older transaction can see it."""
        older = text(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
            "AND backend_type = 'client backend' AND xact_start < :start"
        )
        own_tables = text("SELECT quote_ident(tablename) FROM pg_tables WHERE schemaname = current_schema()")
        with self.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            start, deadline = connection.scalar(text("SELECT now()")), time.monotonic() + 60
            while connection.scalar(older, {"start": start}):
                if time.monotonic() > deadline:
                    raise TimeoutError(_STILL_READ)
                time.sleep(0.25)
            for table in connection.scalars(own_tables).all():
                connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {table}")
