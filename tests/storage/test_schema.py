import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlmodel import SQLModel

import packgate_migrations
from packgate.core.errors import PackgateError
from packgate.core.settings import Settings
from packgate.packs import packs
from packgate.storage.registry import Registry


def test_the_migrations_give_the_models_schema(registry, fresh, tmp_path):
    with registry.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []

    def unseen_by_alembic(engine):
        found, where = inspect(engine), f"{engine.name}_where"
        checks = {
            table: sorted(map(str, found.get_check_constraints(table))) for table in found.get_table_names()
        }
        indexes = [index for table in ("job", "report") for index in found.get_indexes(table)]
        partial = {
            one["name"]: str(one["dialect_options"][where]) for one in indexes if "one_" in one["name"]
        }
        return {table: own for table, own in checks.items() if own}, partial

    direct = Registry(Settings(home=tmp_path / "direct", **fresh())).engine
    SQLModel.metadata.create_all(direct)
    assert unseen_by_alembic(registry.engine) == unseen_by_alembic(direct)
    direct.dispose()


def test_rows_of_the_first_schema_open_in_the_last(tmp_path):
    registry = Registry(Settings(home=tmp_path))
    with registry.database.transaction() as connection:
        command.upgrade(packgate_migrations.config(connection), "0001")
    with closing(sqlite3.connect(tmp_path / "packgate.sqlite")) as old:
        old.executescript(
            "INSERT INTO model VALUES (1, '2027-01-01 00:00:00', 'm', 0, 0);"
            "INSERT INTO pack VALUES (1, '2027-01-01 00:00:00', 'p', 'm', 'd', '[]', 'float32', '{}', NULL,"
            " 'some/model', '[]', 'null', NULL, '{}', NULL, 't', 'j');"
        )
    registry.migrate()
    with registry.read() as session:
        pack = packs.get(session, "p")
    assert (pack.source, pack.pinned, pack.collected_at) == ("some/model", False, None)
    registry.engine.dispose()


def test_a_database_from_a_newer_version_is_refused(registry):
    with registry.write() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(PackgateError, match="newer packgate"):
        registry.migrate()
