"""Training is a job of its own, and a pull goes in slices. Each project's last good settings,
headline figures, plans and model annotators' predictions are kept."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("projects", sa.Column("training_due_at", sa.Double))
    op.add_column("projects", sa.Column("training_failure", sa.Text))
    op.add_column("projects", sa.Column("votes_revision", sa.Text))
    op.add_column("projects", sa.Column("unfinished_pull", sa.Text))
    op.add_column("projects", sa.Column("good_settings", sa.Text))
    op.add_column("projects", sa.Column("figures", sa.Text))
    op.add_column("projects", sa.Column("disconnected_at", sa.Double))
    op.create_table(
        "plans",
        sa.Column("project", sa.BigInteger, primary_key=True),
        sa.Column("made_at", sa.Double, primary_key=True),
        sa.Column("plan", sa.Text, nullable=False),
    )
    op.create_table(
        "predictions",
        sa.Column("project", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("by_task", sa.Text, nullable=False),
    )
