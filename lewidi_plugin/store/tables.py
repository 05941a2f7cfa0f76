"""The current schema. Every change to it needs a migration in `migrations/versions`."""

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Integer,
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
)

prelabels = Table(
    "prelabels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("project", BigInteger, nullable=False),
    Column("task", BigInteger, nullable=False),
    Column("control", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("made_at", Double, nullable=False),
)

vectors = Table(
    "vectors",
    metadata,
    Column("model", Text, primary_key=True),
    Column("digest", Text, primary_key=True),
    Column("vector", LargeBinary, nullable=False),
)
