"""Limits that requests and files share. Each is far above real use."""

import os
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from lewidi_plugin.errors import InputError

MAX_COLUMNS = 20_000
MAX_NESTING = 100
MAX_TEXT_CHARACTERS = 10_000_000

# These are for 4 GB of memory, and grow with each further 4 GB.
MAX_FILE_BYTES = 300_000_000
#: Most of a JSON export is passed over.
MAX_EXPORT_BYTES = 500_000_000
#: JSON that is one object is decoded all at once.
MAX_OBJECT_BYTES = 100_000_000
#: The rows of a table, and the votes in it.
MAX_ANSWERS = 5_000_000
MAX_TABLE_ITEMS = 2_000_000
MAX_TABLE_CELLS = 30_000_000
_MEMORY_FOR_LIMITS = 4_000_000_000


@cache
def usable_memory() -> int:
    """In bytes: the machine's, unless the container or the process may have less. 0 if unknown."""
    if sys.platform == "win32":
        return 0
    import resource

    caps = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    caps += [resource.getrlimit(kind)[0] for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)]
    with suppress(OSError, ValueError):
        caps.append(int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return min(cap for cap in caps if cap > 0)


def check_size(size: int, limit: int, unit: str) -> None:
    """Refuse a file that has more of `unit` than this machine's memory allows."""
    most = limit * max(1, usable_memory() // _MEMORY_FOR_LIMITS)
    if size > most:
        raise InputError(
            f"it has more than {most:,} {unit}, too many for the memory here. Split it, or leave "
            "out the columns that you do not need."
        )


def check_table_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than {MAX_COLUMNS:,} columns. Save it as a long table.")
    check_size(rows, MAX_ANSWERS, "rows")
    check_size(rows * columns, MAX_TABLE_CELLS, "cells")


def check_nesting(document: Any, what: str) -> None:
    """Refuse decoded JSON that is nested too deeply. `what` opens the message."""
    containers = [document] if isinstance(document, dict | list) else []
    for _ in range(MAX_NESTING):
        containers = [
            part
            for container in containers
            for part in (container.values() if type(container) is dict else container)
            if type(part) in (dict, list)
        ]
        if not containers:
            return
    raise too_deep(what)


def too_deep(what: str) -> InputError:
    return InputError(f"{what} is nested more than {MAX_NESTING} deep. Flatten it.")
