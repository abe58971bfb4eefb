from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine, inspect
from sqlmodel import SQLModel


def test_the_migrations_give_the_models_schema(registry):
    with registry.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []

    def unseen_by_alembic(engine):
        found = inspect(engine)
        checks = {
            table: sorted(map(str, found.get_check_constraints(table))) for table in SQLModel.metadata.tables
        }
        return checks, [
            str(index["dialect_options"].get("sqlite_where")) for index in found.get_indexes("job")
        ]

    SQLModel.metadata.create_all(direct := create_engine("sqlite://"))
    assert unseen_by_alembic(registry.engine) == unseen_by_alembic(direct)
    direct.dispose()
