"""The current schema. Every change to it needs a migration in `migrations/versions`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()

projects = Table(
    "projects",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("webhook_secret", Text, nullable=False),
    Column("connected", Boolean, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("settings_file", Text),
    Column("identity", Text),
    Column("circumstances", Text),
    Column("pulled_at", Double),
    Column("pulled_whole_at", Double),
    Column("writing", BigInteger),
    Column("wrote_columns", Boolean),
    Column("backend_url", Text),
    Column("snapshot", Text),
    Column("earlier_selection", Text),
    Column("synced_at", Double),
    Column("failure", Text),
    Column("gone_at", Double),
    Column("training_due_at", Double),
    Column("training_failure", Text),
    Column("votes_revision", Text),
    Column("unfinished_pull", Text),
    Column("good_settings", Text),
    Column("figures", Text),
    Column("disconnected_at", Double),
    Column("tabs", Text),
)

installation = Table("installation", metadata, Column("id", Text, primary_key=True))

ledgers = Table(
    "ledgers",
    metadata,
    Column("project", BigInteger, primary_key=True, autoincrement=False),
    Column("ledger", Text, nullable=False),
)

originals = Table(
    "originals",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("annotation", Text, nullable=False),
)

reopenings = Table(
    "reopenings",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("task", BigInteger, primary_key=True),
    Column("reopening", Text, nullable=False),
)

tasks = Table(
    "tasks",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("id", BigInteger, primary_key=True),
    Column("task", Text, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("control", Text, primary_key=True),
    Column("version", Text, nullable=False),
    Column("model", LargeBinary, nullable=False),
    Column("retrain_after", Double, nullable=False),
)

prelabels = Table(
    "prelabels",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("task", BigInteger, primary_key=True),
    Column("control", Text, primary_key=True),
    Column("label", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("blind", Boolean, nullable=False),
    Column("blind_chance", Double, nullable=False),
    Column("after_annotation", BigInteger, nullable=False),
    Column("made_at", Double, nullable=False),
)

plans = Table(
    "plans",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("made_at", Double, primary_key=True),
    Column("plan", Text, nullable=False),
)

rulings = Table(
    "rulings",
    metadata,
    Column("project", BigInteger, primary_key=True),
    Column("number", BigInteger, primary_key=True),
    Column("ruling", Text, nullable=False),
)

predictions = Table(
    "predictions",
    metadata,
    Column("project", BigInteger, primary_key=True, autoincrement=False),
    Column("digest", Text, nullable=False),
    Column("by_task", Text, nullable=False),
)

vectors = Table(
    "vectors",
    metadata,
    Column("model", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
    Column("used_at", Double, nullable=False),
)
