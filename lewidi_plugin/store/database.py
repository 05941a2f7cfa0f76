"""Opens and migrates SQLite or PostgreSQL, and takes locks that die with their process."""

import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from filelock import FileLock, Timeout
from sqlalchemy.dialects import postgresql, sqlite

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError, LewidiError, first_line


class Database:
    def __init__(self, environment: Environment) -> None:
        try:
            self._engine = _engine(environment)
        except ModuleNotFoundError:
            raise InputError(
                'For PostgreSQL, run pip install ".[postgres]" in lewidi\'s folder.'
            ) from None
        except OSError as error:
            raise InputError(
                f"Cannot use {error.filename}: {error.strerror}. Set LEWIDI_DATA_DIR."
            ) from None
        self._is_sqlite = self._engine.dialect.name == "sqlite"
        try:
            with self.lock("schema", wait=True):
                self._migrate()
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.begin() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            if is_damage(error.orig):
                raise DamagedDatabaseError(self._path) from None
            raise LewidiError(
                f"lewidi's database failed: {first_line(error.orig or error)}. "
                "Check LEWIDI_DATA_DIR or LEWIDI_DATABASE_URL."
            ) from None

    def check(self) -> None:
        """Read all of a SQLite file, as damage shows only on the pages that are read."""
        if self._is_sqlite:
            with self.transaction() as connection:
                if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                    raise DamagedDatabaseError(self._path)

    @property
    def place(self) -> str:
        """Its address, without any password."""
        return self._engine.url.render_as_string(hide_password=True)

    @property
    def _path(self) -> Path:
        return Path(self._engine.url.database or "")

    def insert(self, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return sqlite.insert(table) if self._is_sqlite else postgresql.insert(table)

    def lock(self, name: str, *, wait: bool = False) -> AbstractContextManager[bool]:
        """Yields whether the lock was free. The system releases it if its holder is killed."""
        return self._file_lock(name, wait) if self._is_sqlite else self._advisory_lock(name, wait)

    @contextmanager
    def _file_lock(self, name: str, wait: bool) -> Iterator[bool]:
        lock = FileLock(f"{self._engine.url.database}.{name}.lock")
        try:
            lock.acquire(blocking=wait)
        except Timeout:
            yield False
            return
        try:
            yield True
        finally:
            lock.release()

    @contextmanager
    def _advisory_lock(self, name: str, wait: bool) -> Iterator[bool]:
        key = zlib.crc32(f"lewidi {name}".encode())
        take = sa.func.pg_advisory_xact_lock if wait else sa.func.pg_try_advisory_xact_lock
        with self.transaction() as connection:
            # The lock lasts as long as this transaction, which is idle meanwhile.
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            # The function that waits returns nothing.
            yield connection.scalar(sa.select(take(key))) is not False

    def _migrate(self) -> None:
        with self.transaction() as connection:
            if self._is_sqlite:
                # WAL lets the server read while a job writes. Without the BEGIN, Python's driver
                # would commit a migration statement by statement.
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                connection.exec_driver_sql("BEGIN")
            migrate(connection)


def migrate(connection: sa.Connection, revision: str = "head") -> None:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", f"{__package__}:migrations")
    try:
        command.upgrade(config, revision)
    except CommandError:
        raise InputError(
            "The database is a newer lewidi's or another program's. Upgrade lewidi."
        ) from None


def _engine(environment: Environment) -> sa.Engine:
    if environment.lewidi_database_url is None:
        path = environment.lewidi_data_dir / "lewidi.sqlite3"
        return _sqlite_engine(sa.URL.create("sqlite", database=str(path)))
    refusal = InputError(
        "Set LEWIDI_DATABASE_URL to postgresql://… or sqlite:///FILE, or unset it."
    )
    try:
        url = sa.make_url(environment.lewidi_database_url.get_secret_value())
    except (sa.exc.ArgumentError, ValueError):
        raise refusal from None
    if url.get_backend_name() in ("postgresql", "postgres"):
        url = url.set(drivername="postgresql+psycopg")
        return sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise refusal
    return _sqlite_engine(url)


def _sqlite_engine(url: sa.URL) -> sa.Engine:
    path = Path(url.database or "").expanduser().resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # It holds copies of the tasks and the webhooks' secrets.
    if not path.exists():
        path.touch(mode=0o600)
    url = url.set(database=str(path))
    engine = sa.create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)
    # With WAL this cannot corrupt the file, and spares each pre-label a wait for the disk.
    sa.event.listen(engine, "connect", lambda raw, _: raw.execute("PRAGMA synchronous=NORMAL"))
    return engine


class DamagedDatabaseError(LewidiError):
    def __init__(self, path: Path) -> None:
        self.path = path
        super().__init__(
            f"lewidi's database {path} is damaged. Your annotations and results are in Label "
            "Studio, and safe. Restore a backup, or stop `lewidi serve` and run `lewidi doctor "
            "--new-database`, which sets the file aside. That loses your plans, the record of "
            "pre-labels, and what lewidi remembered of edited annotations and deleted accounts."
        )


def is_damage(error: BaseException | None) -> bool:
    # The low byte is the kind of error, and the rest its detail.
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    """Rename the file and its write-ahead log. Returns the new name."""
    aside = path.with_name(f"{path.name}.damaged-{time.strftime('%Y%m%d-%H%M%S')}")
    for ending in ("", "-wal", "-shm"):
        part = Path(f"{path}{ending}")
        if part.exists():
            part.rename(f"{aside}{ending}")
    return aside
