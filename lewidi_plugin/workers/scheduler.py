"""Hands each project's jobs to a runner when they are due. Its callers never wait."""

import math
import threading
import time
from typing import Protocol

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import end_warning, log, warn_once
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.workers.job_processes import ChildRunner

#: Events within this time of the first share one job.
BURST_SECONDS = 1.0
#: A sync asks for the next one itself. This is for one that was lost before it could.
LOST_JOB_SECONDS = 15.0

_TICK_SECONDS = 0.25
_OUTAGE_SECONDS = 2.0


class Runner(Protocol):
    def submit(self, job: Job, project: int) -> None:
        """Queue a job, unless the same one is waiting already."""

    def close(self) -> None: ...


def make_runner(environment: Environment) -> Runner:
    if environment.redis_url is None:
        return ChildRunner()
    from lewidi_plugin.workers.redis_queue import RedisRunner

    return RedisRunner(environment)


class Scheduler:
    def __init__(self, store: Store, runner: Runner) -> None:
        self._store = store
        self._runner = runner
        # The projects that callers have noted since the last tick, and when.
        self._set_up: dict[int, float] = {}
        self._changed: dict[int, float] = {}
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._loop, name="lewidi scheduler", daemon=True)
        self._thread.start()

    def connect(self, project: int) -> None:
        self._set_up[project] = time.time()

    def request_sync(self, project: int) -> None:
        self._changed[project] = time.time()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._runner.close()

    def _loop(self) -> None:
        # After a start or an outage, every connected project is due.
        catch_up = True
        while not self._closing.wait(_TICK_SECONDS):
            try:
                self._store_notes()
                self._submit_due_jobs(catch_up)
                end_warning("scheduler")
                catch_up = False
            except LewidiError as error:
                warn_once("scheduler", str(error))
                catch_up = True
                self._closing.wait(_OUTAGE_SECONDS)
            except Exception:
                log.exception("Scheduling failed.")
                self._closing.wait(LOST_JOB_SECONDS)

    def _store_notes(self) -> None:
        projects = self._store.projects
        soon = time.time() + BURST_SECONDS
        for project, noted_at in _drained(self._set_up):
            projects.connect(project, noted_at, soon)
        for project, noted_at in _drained(self._changed):
            # A deleted backend leaves its webhook behind, which must not connect it again.
            if projects.find(project) is None:
                projects.connect(project, noted_at, soon)
            self._store.schedule.request(Job.SYNC, project, soon)

    def _submit_due_jobs(self, catch_up: bool) -> None:
        schedule = self._store.schedule
        now = time.time()
        due_by = math.inf if catch_up else now
        for project in schedule.take_due(Job.SYNC, due_by, due_again_at=now + LOST_JOB_SECONDS):
            self._runner.submit(Job.SYNC, project)
        for project in schedule.take_due(Job.TRAINING, now, due_again_at=None):
            self._runner.submit(Job.TRAINING, project)


def _drained(notes: dict[int, float]) -> list[tuple[int, float]]:
    """Take out those that it holds now. Other threads may go on adding."""
    return [notes.popitem() for _ in range(len(notes))]
