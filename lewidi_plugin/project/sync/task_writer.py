"""Changes a task so that nobody's work is lost.

A PATCH replaces `meta` and `data` whole, saves the whole row, and cannot be made conditional.
"""

import time
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.project.sync.pull import TaskCopy
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.counters import mend_counters
from lewidi_plugin.studio.records import LiveTask, Project

#: From a fresh read of a task to the fields to write.
Changes = Callable[[LiveTask], Mapping[str, object]]

_TRIES = 3


class Outcome(Enum):
    WRITTEN = auto()
    #: The task changed since it was pulled, so the results may be out of date.
    CHANGED = auto()
    REFUSED = auto()


class TaskWriter:
    """The caller holds the project's lock."""

    def __init__(
        self, studio: Studio, store: Store, project: Project, copy: TaskCopy, quiet_seconds: float
    ) -> None:
        self._studio, self._projects, self._project = studio, store.projects, project
        self._copy, self._quiet_seconds = copy, quiet_seconds

    def wait_for(self, task: int) -> float:
        """The seconds until the task has been left alone for long enough."""
        quiet_for = (self._studio.now() - self._copy.tasks[task].updated_at).total_seconds()
        return self._quiet_seconds - quiet_for if abs(quiet_for) < self._quiet_seconds else 0.0

    def write(self, task: int, changes: Changes) -> Outcome:
        self._projects.update(self._project.id, writing=task)
        outcome, current = self._write(self._copy.tasks[task], changes)
        self._copy.update([current] if current else [])
        self._projects.update(self._project.id, writing=None)
        return outcome

    def write_all(self, tasks: Iterable[int], changes: Changes) -> list[int]:
        """Waits for tasks that were just touched. Returns those that it wrote."""
        left, written = sorted(tasks, key=self.wait_for), []
        total = len(left)
        for _ in range(_TRIES):
            trying, left = left, []
            for task in trying:
                time.sleep(self.wait_for(task))
                if self.write(task, changes) is not Outcome.WRITTEN:
                    left.append(task)
                    continue
                written.append(task)
                if len(written) % 100 == 0:
                    log.info("Changed %d of %d tasks.", len(written), total)
        return written

    def _write(self, pulled: LiveTask, changes: Changes) -> tuple[Outcome, LiveTask | None]:
        studio, project = self._studio, self._project
        fresh = studio.task(project.id, pulled.id)
        if fresh is None or fresh.stamp() != pulled.stamp():
            return Outcome.CHANGED, fresh
        written: LiveTask | None
        try:
            outcome, written = Outcome.WRITTEN, studio.update_task(fresh.id, **changes(fresh))
            written.drafts = []
        except LewidiError:
            # If more than this one task is at fault, reading it fails too.
            outcome, written = Outcome.REFUSED, studio.task(project.id, fresh.id)
        return outcome, written and mend_counters(studio, project, fresh, written)
