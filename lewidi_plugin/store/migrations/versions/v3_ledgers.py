"""Each project has a ledger and the ids of its tabs, and the installation has a name."""

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("projects", sa.Column("tabs", sa.Text))
    op.create_table("installation", sa.Column("id", sa.Text, primary_key=True))
    op.create_table(
        "ledgers",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("ledger", sa.Text, nullable=False),
    )
    op.create_table(
        "originals",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("annotation", sa.Text, nullable=False),
    )
    op.create_table(
        "reopenings",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("task", sa.BigInteger, primary_key=True),
        sa.Column("reopening", sa.Text, nullable=False),
    )
