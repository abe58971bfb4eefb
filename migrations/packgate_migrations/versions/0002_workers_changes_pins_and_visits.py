"""Workers, changes, pins and visits"""

import secrets

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    installation = op.create_table(
        "installation",
        sa.Column("id", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_installation")),
    )
    op.bulk_insert(installation, [{"id": secrets.token_hex(8)}])
    op.create_table(
        "change",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("detail", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_change")),
    )
    op.create_index(op.f("ix_change_subject_seq"), "change", ["subject", "seq"], unique=False)
    op.create_table(
        "worker",
        sa.Column("seq", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.Column("pid", sa.Integer(), nullable=False),
        sa.Column("device", sa.String(), nullable=True),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("seq", name=op.f("pk_worker")),
        sa.UniqueConstraint("id", name=op.f("uq_worker_id")),
    )
    op.create_table(
        "visit",
        sa.Column("sha256", sa.String(), nullable=False),
        sa.Column("token", sa.String(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["token"], ["token.id"], name=op.f("fk_visit_token")),
        sa.PrimaryKeyConstraint("sha256", name=op.f("pk_visit")),
    )
    op.create_index(op.f("ix_delivery_webhook_seq"), "delivery", ["webhook", "seq"], unique=False)
    op.add_column("job", sa.Column("worker", sa.String(), nullable=True))
    op.drop_index(op.f("ix_job_status"), table_name="job")
    op.create_index(op.f("ix_job_model_seq"), "job", ["model", "seq"], unique=False)
    op.create_index(op.f("ix_job_status_kind_model"), "job", ["status", "kind", "model"], unique=False)
    op.create_index(op.f("ix_job_status_seq"), "job", ["status", "seq"], unique=False)
    op.add_column("pack", sa.Column("pinned", sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("pack", sa.Column("collected_at", sa.DateTime(timezone=True), nullable=True))
    op.create_index(op.f("ix_pack_model_seq"), "pack", ["model", "seq"], unique=False)
    op.create_index(op.f("ix_release_model_seq"), "release", ["model", "seq"], unique=False)
    op.create_index(op.f("ix_release_pack_seq"), "release", ["pack", "seq"], unique=False)
    op.create_index(op.f("ix_report_model_seq"), "report", ["model", "seq"], unique=False)
    op.add_column("webhook", sa.Column("old_secret", sa.String(), nullable=True))
    op.add_column("webhook", sa.Column("old_secret_until", sa.DateTime(timezone=True), nullable=True))
    op.add_column("webhook", sa.Column("after_event", sa.Integer(), server_default="0", nullable=False))
    op.execute("UPDATE webhook SET after_event = (SELECT coalesce(max(seq), 0) FROM event)")
