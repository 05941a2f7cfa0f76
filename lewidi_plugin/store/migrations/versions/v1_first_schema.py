"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "projects",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("webhook_secret", sa.Text, nullable=False),
        sa.Column("connected", sa.Boolean, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("settings_file", sa.Text),
        sa.Column("identity", sa.Text),
        sa.Column("circumstances", sa.Text),
        sa.Column("pulled_at", sa.Double),
        sa.Column("pulled_whole_at", sa.Double),
        sa.Column("writing", sa.BigInteger),
        sa.Column("wrote_columns", sa.Boolean),
        sa.Column("backend_url", sa.Text),
        sa.Column("snapshot", sa.Text),
        sa.Column("earlier_selection", sa.Text),
        sa.Column("synced_at", sa.Double),
        sa.Column("failure", sa.Text),
        sa.Column("gone_at", sa.Double),
    )
    op.create_table(
        "tasks",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.BigInteger, primary_key=True),
        sa.Column("task", sa.Text, nullable=False),
    )
    op.create_table(
        "models",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("control", sa.Text, primary_key=True),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("model", sa.LargeBinary, nullable=False),
        sa.Column("retrain_after", sa.Double, nullable=False),
    )
    op.create_table(
        "prelabels",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("task", sa.BigInteger, primary_key=True),
        sa.Column("control", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("blind", sa.Boolean, nullable=False),
        sa.Column("blind_chance", sa.Double, nullable=False),
        sa.Column("after_annotation", sa.BigInteger, nullable=False),
        sa.Column("made_at", sa.Double, nullable=False),
    )
    op.create_table(
        "vectors",
        sa.Column("model", sa.Text, primary_key=True),
        sa.Column("digest", sa.Text, primary_key=True),
        sa.Column("vector", sa.LargeBinary, nullable=False),
        sa.Column("used_at", sa.Double, nullable=False),
    )
