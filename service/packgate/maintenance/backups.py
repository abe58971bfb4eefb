"""A backup is a folder with an SQLite database and a store. It restores to SQLite or to a cluster."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, func, select
from sqlmodel import SQLModel

from packgate.core.errors import Conflict, Invalid
from packgate.core.settings import Settings
from packgate.maintenance import contents
from packgate.storage.registry import DATABASE_FILE, Registry
from packgate.storage.store import Store

# Not the name of a live database, so that no backup can be written over one.
BACKUP_FILE = "backup.sqlite"
TABLES = [table for table in SQLModel.metadata.sorted_tables if table.name != "installation"]


def back_up(registry: Registry, folder: Path) -> None:
    """Safe while it serves. A folder that holds an earlier backup gets only the files that it lacks."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _temporary(folder) as copy:
        copy.migrate()
        with registry.read() as source, copy.database.transaction() as target:
            _copy_rows(source.connection(), target)
            named = contents.named_files(source)
        _copy_files(named, registry.store, Store(folder / "store"))
        copy.engine.dispose()
        (copy.settings.home / DATABASE_FILE).replace(folder / BACKUP_FILE)


def restore(registry: Registry, folder: Path) -> None:
    if not (folder / BACKUP_FILE).is_file():
        raise Invalid(f"{folder} is no backup: it has no {BACKUP_FILE}.")
    with registry.read() as session:
        _require_empty(session.connection())
    with _temporary(registry.settings.home) as copy:
        shutil.copyfile(folder / BACKUP_FILE, copy.settings.home / DATABASE_FILE)
        copy.migrate()
        with copy.read() as source:
            _copy_files(contents.named_files(source), Store(folder / "store"), registry.store)
            with registry.database.transaction() as target:
                _require_empty(target)
                _copy_rows(source.connection(), target)


@contextmanager
def _temporary(within: Path) -> Iterator[Registry]:
    with tempfile.TemporaryDirectory(dir=within, prefix=".") as home:
        registry = Registry(Settings(home=Path(home), database_url=None, store_url=None))
        try:
            yield registry
        finally:
            registry.engine.dispose()


def _require_empty(connection: Connection) -> None:
    if any(connection.execute(select(table).limit(1)).first() for table in TABLES):
        raise Conflict("This installation is not empty. Restore to a new one, before it is first served.")


def _copy_rows(source: Connection, target: Connection) -> None:
    for table in TABLES:
        ordered = select(table).order_by(*table.primary_key).execution_options(yield_per=2000)
        for rows in source.execute(ordered).mappings().partitions():
            target.execute(table.insert(), [dict(row) for row in rows])
        if target.dialect.name == "postgresql" and "seq" in table.c:
            counter = func.pg_get_serial_sequence(table.name, "seq")
            target.execute(select(func.setval(counter, func.max(table.c.seq))))


def _copy_files(hashes: Iterable[str], source: Store, target: Store) -> None:
    for sha256 in hashes:
        if not target.stat(sha256):
            if not (stat := source.stat(sha256)):
                raise FileNotFoundError(f"The file {sha256} is missing. Was a gc running?")
            target.put_chunks(source.read(sha256, 0, stat.size), sha256)
