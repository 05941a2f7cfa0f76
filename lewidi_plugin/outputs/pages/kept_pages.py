"""Keeps a source's pages until it changes. A large one is then read again while the old serve."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from dataclasses import dataclass

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.outputs.pages.source_pages import SourcePages

#: How long a request waits for newer pages while there are older ones.
PATIENCE_SECONDS = 1.0
#: A source that took longer than that is not read again for this many times as long.
REST_FACTOR = 3

_CATCHING_UP = "Newer votes or settings are being counted. Reload in a moment."


@dataclass(frozen=True)
class Reading:
    pages: SourcePages
    #: Whether the source has changed since. It is asked for every request, so it must be quick.
    is_outdated: Callable[[], bool]


class KeptPages:
    """For one thread at a time."""

    def __init__(self, read: Callable[[], Reading]) -> None:
        self._read = read
        self._kept: Reading | None = None
        self._next: Future[Reading] | None = None
        self._rest_until = 0.0

    def current(self) -> tuple[SourcePages, str | None]:
        """With them comes a sentence if they are behind the source."""
        if self._kept is None:
            self._kept = self._timed_read()
            return self._kept.pages, None
        try:
            is_behind = self._catch_up()
        except LewidiError as error:
            return self._kept.pages, f"These pages could not be brought up to date. {error}"
        return self._kept.pages, _CATCHING_UP if is_behind else None

    def _catch_up(self) -> bool:
        """Returns whether the kept pages are still behind."""
        if not self._take_over():
            return True
        assert self._kept is not None
        if not self._kept.is_outdated():
            return False
        if time.monotonic() < self._rest_until:
            return True
        self._next = Future()
        threading.Thread(target=self._read_into, args=[self._next], daemon=True).start()
        wait([self._next], PATIENCE_SECONDS)
        return not self._take_over()

    def _take_over(self) -> bool:
        """Keep what has been read meanwhile. False while the reading goes on."""
        if self._next is None:
            return True
        if not self._next.done():
            return False
        finished, self._next = self._next, None
        self._kept = finished.result()
        return True

    def _read_into(self, future: Future[Reading]) -> None:
        try:
            future.set_result(self._timed_read())
        except Exception as error:
            future.set_exception(error)

    def _timed_read(self) -> Reading:
        started = time.monotonic()
        reading = self._read()
        took = time.monotonic() - started
        if took > PATIENCE_SECONDS:
            self._rest_until = time.monotonic() + REST_FACTOR * took
        return reading
