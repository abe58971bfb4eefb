"""A backup is a folder with an SQLite database and a store. It restores to SQLite or to a cluster."""

import shutil
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import DatabaseError
from sqlmodel import SQLModel

from packgate.core.errors import Conflict, Invalid
from packgate.core.settings import Settings
from packgate.maintenance import contents
from packgate.storage.registry import DATABASE_FILE, Registry
from packgate.storage.store import FILES_AT_ONCE, Damaged, Store

# Not the name of a live database, so that no backup can be written over one.
BACKUP_FILE = "backup.sqlite"
TABLES = [table for table in SQLModel.metadata.sorted_tables if table.name != "installation"]


def back_up(registry: Registry, folder: Path) -> list[str]:
    """Safe while it serves. It saves the database in any case, and says which files the backup lacks."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _temporary(folder) as copy:
        copy.migrate()
        with registry.read() as source, copy.database.transaction() as target:
            _copy_rows(source.connection(), target)
            named = contents.named_files(source)
        copy.engine.dispose()
        try:
            problems = _copy_files(named, registry.store, Store(folder / "store"))
        except OSError as error:
            problems = [f"Not all files were copied. {error}"]
        (copy.settings.home / DATABASE_FILE).replace(folder / BACKUP_FILE)
    return problems


def restore(registry: Registry, folder: Path) -> list[str]:
    """It restores all that is sound, and says which files were not."""
    if not (folder / BACKUP_FILE).is_file():
        raise Invalid(f"{folder} is no backup: it has no {BACKUP_FILE}.")
    with registry.read() as session:
        _require_empty(session.connection())
    with _temporary(registry.settings.home) as copy:
        shutil.copyfile(folder / BACKUP_FILE, copy.settings.home / DATABASE_FILE)
        if not _is_sound(copy):
            raise Invalid(f"{folder / BACKUP_FILE} is damaged. Restore another backup.")
        copy.migrate()
        with copy.read() as source:
            problems = _copy_files(contents.named_files(source), Store(folder / "store"), registry.store)
            with registry.database.transaction() as target:
                _require_empty(target)
                _copy_rows(source.connection(), target)
    return problems


def _is_sound(copy: Registry) -> bool:
    try:
        with copy.engine.connect() as connection:
            connection.exec_driver_sql("SELECT * FROM alembic_version")  # an empty file is a valid database
            return connection.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
    except DatabaseError:
        return False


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


def _copy_files(named: dict[str, str], source: Store, target: Store) -> list[str]:
    """A copy that is already there is hashed, and kept only if it is sound."""

    def copy(sha256: str) -> str | None:
        try:
            if target.fault(sha256):
                target.put_chunks(source.read(sha256, 0, source.size(sha256)), sha256)
        except (FileNotFoundError, Damaged) as error:
            state = "damaged" if isinstance(error, Damaged) else "missing"
            return f"The file {sha256} of {named[sha256]} is {state}, and was not copied."
        return None

    with ThreadPoolExecutor(FILES_AT_ONCE) as pool:
        return [problem for problem in pool.map(copy, named) if problem]
