"""Writes a file or a folder so that readers see the old one or the new one, never a part."""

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
    partial = _beside(target)
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        if partial.exists():
            partial.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears under its name only once it is whole."""
    target = path.resolve()
    partial = _beside(target)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{path} is not empty. Name a new folder, so that nothing is lost.")
        partial.mkdir(parents=True)
        yield partial
        partial.replace(target)
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _beside(target: Path) -> Path:
    return target.parent / f".{target.name}.{secrets.token_hex(4)}.partial"


def _refusal(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}. Choose another place.")
