"""Suite options, cached grades and sweeps"""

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
    op.create_table(
        "sweep",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("files", sa.JSON(), nullable=False),
        sa.Column("until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_sweep")),
    )
    op.create_index(op.f("ix_job_pack_kind"), "job", ["pack", "kind"])
    op.create_index(op.f("ix_report_model_release"), "report", ["model", "release"])
    for table in ("model", "pack"):
        op.add_column(table, sa.Column("description", sa.String(), server_default="", nullable=False))
        op.add_column(table, sa.Column("labels", sa.JSON(), server_default="{}", nullable=False))
    op.add_column("webhook", sa.Column("format", sa.String(), server_default="standard", nullable=False))
    # The old cache joined answers to their grades, and cannot tell a sound entry from a false one.
    op.execute("DELETE FROM cachedresult")
