"""Keeps why a project's last job failed, for the report and for `doctor`."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from lewidi_plugin.errors import LewidiError, UnknownProjectError, printable
from lewidi_plugin.store.store import Store


@contextmanager
def recording_sync_failure(store: Store, project: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(LewidiError):
            gone_at = None
            if isinstance(error, UnknownProjectError):
                gone_at = store.projects.get(project).gone_at or time.time()
            store.projects.update(project, failure=_described(error), gone_at=gone_at)
        raise


@contextmanager
def recording_training_failure(store: Store, project: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        with suppress(LewidiError):
            store.projects.update(project, training_failure=_described(error))
        raise


def _described(error: Exception) -> str:
    if isinstance(error, LewidiError):
        return printable(error.anonymous)
    return f"It ended in a {type(error).__name__}. See the log."
