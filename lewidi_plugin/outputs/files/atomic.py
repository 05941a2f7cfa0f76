"""Writes a file or a folder so that readers see the old one or the new one, never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from lewidi_plugin.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    target = path.resolve()
    unfinished = _beside(target)
    try:
        with unfinished.open("xb") as file:
            if target.exists():
                shutil.copymode(target, unfinished)
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(target)
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """A folder to fill, which appears under its name only once it is whole."""
    target = path.resolve()
    unfinished = _beside(target)
    try:
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise InputError(f"{path} is not empty. Name a new folder, so that nothing is lost.")
        unfinished.mkdir(parents=True)
        yield unfinished
        unfinished.replace(target)
    except OSError as error:
        raise _refusal(path, error) from None
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def _beside(target: Path) -> Path:
    return target.parent / f".{target.name}.{secrets.token_hex(4)}.partial"


def _refusal(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot write {path}: {error.strerror}. Choose another place.")
