"""`python -m packgate_migrations 0002 "What changes"` drafts a migration from `packgate.storage.tables`."""

import sys

from alembic import command
from sqlalchemy import create_engine

import packgate.storage.tables  # noqa: F401
from packgate_migrations import config, upgrade

with create_engine("sqlite://").begin() as connection:
    upgrade(connection)
    command.revision(config(connection), sys.argv[2], autogenerate=True, rev_id=sys.argv[1])
