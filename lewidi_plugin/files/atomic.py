"""Replaces a file so that readers see the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lewidi_plugin.errors import InputError


def check_folder(path: Path) -> None:
    """Refuse, before long work, a file that has no folder to go in."""
    if not path.resolve().parent.is_dir() or path.is_dir():
        raise InputError(f"Cannot write {path}: name a file in a folder that exists.")


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from None
    finally:
        if partial.exists():
            partial.unlink()
