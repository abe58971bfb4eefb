"""Cached grades, suites' options, sweeps, notes and variants"""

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
    op.add_column("gate", sa.Column("waivers", sa.JSON(), server_default="[]", nullable=False))
    op.add_column("pack", sa.Column("variant", sa.String(), nullable=True))
    op.create_index(op.f("ix_pack_parent_seq"), "pack", ["parent", "seq"])
    op.create_table(
        "servedvariant",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("pack", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("variant", sa.String(), nullable=False),
        sa.Column("report", sa.String(), nullable=False),
        sa.Column("passed", sa.Boolean(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.CheckConstraint("passed", name=op.f("ck_servedvariant_passed")),
        sa.ForeignKeyConstraint(["pack"], ["pack.id"], name=op.f("fk_servedvariant_pack")),
        sa.ForeignKeyConstraint(
            ["report", "variant", "passed"],
            ["report.id", "report.pack", "report.passed"],
            name=op.f("fk_servedvariant_report_variant_passed"),
        ),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_servedvariant")),
    )
    op.create_index(op.f("ix_servedvariant_pack_seq"), "servedvariant", ["pack", "seq"])
    # The old cache joined answers to their grades, and cannot tell a sound entry from a false one.
    op.execute("DELETE FROM cachedresult")
