"""Suite options and cached grades"""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "cachedgrade",
        sa.Column("key", sa.String(), nullable=False),
        sa.Column("grade", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_cachedgrade")),
    )
    op.add_column("suite", sa.Column("options", sa.JSON(), server_default="{}", nullable=False))
