"""Decides when each project syncs. Its callers only leave a note, and never wait."""

import threading
import time
from collections.abc import Iterator
from typing import Protocol

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.settings import Environment
from lewidi_plugin.store.store import Store

#: Events within this time of the first share one job.
BURST_SECONDS = 1.0
#: A job asks for the next one itself. This is for a job that was lost before it could.
LOST_JOB_SECONDS = 15.0

_TICK_SECONDS = 0.25


class Runner(Protocol):
    def submit(self, project: int) -> None:
        """Queue a job, unless one for the project is waiting already."""

    def close(self) -> None: ...


def make_runner(environment: Environment) -> Runner:
    if environment.redis_url is None:
        from lewidi_plugin.workers.child import ChildRunner

        return ChildRunner()
    from lewidi_plugin.workers.redis_queue import RedisRunner

    return RedisRunner(environment)


class Scheduler:
    def __init__(self, store: Store, runner: Runner) -> None:
        self._projects, self._runner = store.projects, runner
        self._set_up: set[int] = set()
        self._changed: set[int] = set()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="lewidi scheduler", daemon=True)
        self._thread.start()

    def connect(self, project: int) -> None:
        self._set_up.add(project)

    def request_sync(self, project: int) -> None:
        self._changed.add(project)

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._runner.close()

    def _loop(self) -> None:
        first = True
        while not self._closing.wait(_TICK_SECONDS):
            try:
                self._tick(catch_up=first)
                first = False
            except LewidiError as error:
                warn_once("scheduler", str(error))
                first = True
                self._closing.wait(2)
            except Exception:
                log.exception("Scheduling failed.")
                self._closing.wait(LOST_JOB_SECONDS)

    def _tick(self, catch_up: bool) -> None:
        """With `catch_up`, after a start or an outage, every connected project is due."""
        now = time.time()
        for project in _drained(self._set_up):
            self._projects.connect(project, now + BURST_SECONDS)
        for project in _drained(self._changed):
            # A deleted backend leaves its webhook behind, which must not connect it again.
            if self._projects.find(project) is None:
                self._projects.connect(project, now + BURST_SECONDS)
            self._projects.request_sync(project, now + BURST_SECONDS)
        for project in self._projects.take_due(
            float("inf") if catch_up else now, now + LOST_JOB_SECONDS
        ):
            self._runner.submit(project)
        if catch_up:
            warn_once("scheduler", "")


def _drained(projects: set[int]) -> Iterator[int]:
    return (projects.pop() for _ in range(len(projects)))
