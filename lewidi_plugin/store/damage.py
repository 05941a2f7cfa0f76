"""What to do about a damaged SQLite file."""

import sqlite3
import time
from pathlib import Path

from lewidi_plugin.errors import LewidiError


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
