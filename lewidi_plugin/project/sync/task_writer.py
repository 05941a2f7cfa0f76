"""Changes a task so that nobody's work is lost.

A PATCH replaces `meta` and `data` whole, saves the whole row, and cannot be made conditional.
"""

import time
from collections.abc import Iterable
from enum import Enum, auto

from lewidi_plugin.errors import LewidiError
from lewidi_plugin.logs import log
from lewidi_plugin.project.sync.changes import TaskChange
from lewidi_plugin.project.sync.pull import TaskCopy
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.counters import mend_counters
from lewidi_plugin.studio.ledger import Reopening
from lewidi_plugin.studio.overlap import Overlap
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.tasks import LiveTask, stamp_of

_TRIES = 3
_LOG_EVERY_TASKS = 100


class Outcome(Enum):
    WRITTEN = auto()
    #: The task changed since it was pulled, so the results may be out of date.
    CHANGED = auto()
    REFUSED = auto()


class TaskWriter:
    """The caller holds the project's lock for syncing."""

    def __init__(
        self, studio: Studio, store: Store, project: Project, copy: TaskCopy, quiet_seconds: float
    ) -> None:
        self._studio = studio
        self._projects = store.projects
        self._ledgers = store.ledgers
        self._project = project
        self._copy = copy
        self._quiet_seconds = quiet_seconds
        #: What Label Studio said to the last write that it refused.
        self.refusal: LewidiError | None = None

    def wait_for(self, task: int) -> float:
        """The seconds until the task has been left alone for long enough."""
        quiet_for = (self._studio.now() - self._copy.tasks[task].updated_at).total_seconds()
        # A stamp far in the future is a wrong clock's, and nothing to wait for.
        if abs(quiet_for) >= self._quiet_seconds:
            return 0.0
        return self._quiet_seconds - quiet_for

    def write(self, change: TaskChange) -> Outcome:
        self._give_way()
        pulled, overlap = self._copy.tasks[change.task], change.overlap
        self._projects.update(self._project.id, writing=pulled.id)
        if overlap:
            self._note_reopening(pulled.id, overlap, pulled.overlap, overlap.places)
        outcome, current = self._write(pulled, change)
        if overlap and outcome is Outcome.WRITTEN:
            self._note_reopening(pulled.id, overlap, overlap.places)
        if current is not None:
            self._copy.update([current])
        self._projects.update(self._project.id, writing=None)
        return outcome

    def write_all(self, changes: Iterable[TaskChange]) -> list[int]:
        """Waits for tasks that were just touched. Returns those that it wrote."""
        change_of = {change.task: change for change in changes}
        left = sorted(change_of, key=self.wait_for)
        total = len(left)
        written = []
        for _ in range(_TRIES):
            failed = []
            for task in left:
                time.sleep(self.wait_for(task))
                if self.write(change_of[task]) is not Outcome.WRITTEN:
                    failed.append(task)
                    continue
                written.append(task)
                if len(written) % _LOG_EVERY_TASKS == 0:
                    log.info("Changed %d of %d tasks.", len(written), total)
            left = failed
        return written

    def _give_way(self) -> None:
        """Annotators come first. They count as working if they were when the tasks were pulled."""
        if self._copy.idle_seconds < self._quiet_seconds:
            time.sleep(self._studio.load.pause())

    def _note_reopening(self, task: int, overlap: Overlap, *possible: int) -> None:
        reopening = Reopening(
            overlap.votes, possible, self._project.maximum_annotations, overlap.after_annotation
        )
        self._ledgers.note_reopening(self._project.id, task, reopening)

    def _write(self, pulled: LiveTask, change: TaskChange) -> tuple[Outcome, LiveTask | None]:
        """With the outcome comes the task as it is now, or None if it is gone."""
        fresh = self._studio.reread(self._project.id, pulled)
        if fresh is None or stamp_of(fresh) != stamp_of(pulled):
            return Outcome.CHANGED, fresh
        fields = change.fields(fresh)
        try:
            written = self._studio.update_task(fresh, **fields)
        except LewidiError as error:
            self.refusal = error
            # If more than this one task is at fault, reading it fails too.
            current = self._studio.task(self._project.id, fresh.id)
            return Outcome.REFUSED, mend_counters(self._studio, self._project, fresh, current)
        if written is None:
            return Outcome.CHANGED, None
        # A pull leaves the drafts out, and must not take them for a change.
        written.drafts = []
        if written.meta == fields.get("meta"):
            # Ours is in memory anyway, and the server's copy of it would take 3 kB a task.
            written.meta = fields.get("meta")
        return Outcome.WRITTEN, mend_counters(self._studio, self._project, fresh, written)
