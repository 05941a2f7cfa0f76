"""Applies changes to a project: its tabs, its summary, and its tasks for as long as a slice
lasts."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from lewidi_plugin.errors import StudioError
from lewidi_plugin.outputs.studio_results import project_summary
from lewidi_plugin.project.sync.changes import Cause, Changes, CurrentState, TaskChange
from lewidi_plugin.project.sync.desired_state import DesiredState
from lewidi_plugin.project.sync.pull import TaskCopy
from lewidi_plugin.project.sync.task_writer import Outcome, TaskWriter
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import PAGE_SIZE, Studio
from lewidi_plugin.studio.description import write_summary
from lewidi_plugin.studio.tabs import save_tabs
from lewidi_plugin.study.snapshot import Snapshot

#: After this long a job ends, so that other projects get their turn.
SLICE_SECONDS = 15.0
#: Each round goes over all tasks, so beyond this many the slices grow to keep a fill linear.
SLICE_TASKS = 15_000
#: With more tasks than this to write, the summary shows the progress and columns go in bulk.
LONG_FILL = 50
#: Drift gets this share of a slice, so that it soon gives way to a new vote.
DRIFT_SLICE = 0.25
#: A round stops writing after this many refusals without a success.
MAX_REFUSALS = 20


@dataclass(frozen=True)
class Applied:
    summary: str = ""
    #: Tasks that were written, that the slice had no time for, that wait because they were just
    #: touched, and that cannot be written.
    written: int = 0
    pending: int = 0
    waiting: int = 0
    refused: int = 0
    #: Seconds until there is more to write, if there is.
    again_in: float | None = None
    #: The remedy, if Label Studio took none of the writes.
    failure: str | None = None
    #: The changes of the tasks that are pending or waiting.
    left: Sequence[TaskChange] = ()


class Applier:
    """One round's writes. It tries each task once."""

    def __init__(self, studio: Studio, store: Store, snapshot: Snapshot, copy: TaskCopy) -> None:
        self._studio = studio
        self._store = store
        self._project = snapshot.project.id
        self._copy = copy
        self._quiet_seconds = snapshot.settings.quiet_seconds
        self._writer = TaskWriter(studio, store, snapshot.project, copy, self._quiet_seconds)
        self._slice_seconds = SLICE_SECONDS * max(1, len(copy.tasks) / SLICE_TASKS)
        self._seconds_used = 0.0
        self._outcomes: dict[int, Outcome] = {}
        self._tally: Counter[Outcome] = Counter()
        self._waits: dict[int, float] = {}

    def write_tasks(self, changes: Sequence[TaskChange]) -> Applied:
        for change in changes:
            self._write(change)
        return self._applied(changes)

    def apply(self, changes: Changes, desired: DesiredState, current: CurrentState) -> Applied:
        def summary_with(unwritten: int) -> str:
            shown = unwritten if unwritten > LONG_FILL else 0
            return project_summary(desired.agreement, current.pages_address, current.keeper, shown)

        due = changes.tasks
        self.write_tasks([change for change in due if change.cause is Cause.NEW_VOTES][:LONG_FILL])
        self._write_tabs(changes, desired, current)
        if self._write_columns_in_bulk(due):
            due = [change for change in due if change.is_needed(self._copy.tasks[change.task])]
        is_long_fill = len(due) > LONG_FILL
        shows_progress = False
        for change in due:
            # A changed summary calls our webhook, so a fill that fails must not announce itself.
            if self._write(change) and is_long_fill and not shows_progress:
                write_summary(self._studio, self._project, summary_with(len(due)))
                shows_progress = True

        applied = self._applied(due)
        summary = summary_with(0 if applied.failure else len(applied.left))
        if changes.summary is not None or is_long_fill:
            write_summary(self._studio, self._project, summary)
        return replace(applied, summary=summary, refused=applied.refused + len(changes.blocked))

    def _write_tabs(self, changes: Changes, desired: DesiredState, current: CurrentState) -> None:
        for view in changes.mended_views:
            self._studio.save_view(self._project, view.id, view.data)
        views = {view.id: view for view in (*current.views, *changes.mended_views)}
        ids = save_tabs(
            self._studio, self._project, list(views.values()), changes.tabs, desired.number_columns
        )
        if ids != self._store.projects.get(self._project).tab_ids:
            self._store.projects.update(self._project, tabs=json.dumps(ids))

    def _write(self, change: TaskChange) -> bool:
        """Returns whether the task was written just now."""
        task = change.task
        if task in self._outcomes or task in self._waits:
            return False
        if wait := self._writer.wait_for(task):
            self._waits[task] = wait
            return False
        share = DRIFT_SLICE if change.cause is Cause.DRIFT else 1
        is_hopeless = (
            self._tally[Outcome.REFUSED] >= MAX_REFUSALS and not self._tally[Outcome.WRITTEN]
        )
        if self._seconds_used >= share * self._slice_seconds or is_hopeless:
            return False
        started = time.monotonic()
        outcome = self._writer.write(change)
        self._seconds_used += time.monotonic() - started
        self._outcomes[task] = outcome
        self._tally[outcome] += 1
        return outcome is Outcome.WRITTEN

    def _applied(self, changes: Sequence[TaskChange]) -> Applied:
        written = self._tally[Outcome.WRITTEN]
        left = [change for change in changes if change.task not in self._outcomes]
        waits = [self._waits[change.task] for change in left if change.task in self._waits]
        pending = len(left) - len(waits)
        # These have changed since they were pulled, so their results must be worked out anew.
        waits += [self._quiet_seconds] * self._tally[Outcome.CHANGED]
        return Applied(
            written=written,
            pending=pending,
            waiting=len(waits),
            refused=self._tally[Outcome.REFUSED],
            again_in=0.0 if pending and written else min(waits, default=None),
            failure=None if written else self._failure(),
            left=left,
        )

    def _failure(self) -> str | None:
        """One task that the server fails on is that task's fault, and no failure of the sync."""
        refusal = self._writer.refusal
        if refusal is None or (
            self._tally[Outcome.REFUSED] == 1 and isinstance(refusal, StudioError)
        ):
            return None
        return (
            f"No task could be written. {refusal.anonymous.rstrip('.')}. Check that the token's "
            "account may edit tasks, and that any proxy lets PATCH requests through."
        )

    def _write_columns_in_bulk(self, changes: Sequence[TaskChange]) -> bool:
        """Returns whether it did. Whatever it leaves goes with the task's own write."""
        tasks = self._copy.tasks
        tasks_by_cell: dict[tuple[str, str | float], list[int]] = defaultdict(list)
        for change in changes:
            if (
                change.columns
                and change.task not in self._outcomes
                and not self._writer.wait_for(change.task)
            ):
                for name, value in change.columns.items():
                    if tasks[change.task].data.get(name) != value:
                        tasks_by_cell[name, value].append(change.task)
        affected = {task for ids in tasks_by_cell.values() for task in ids}
        if len(affected) <= LONG_FILL or not self._studio.can_set_fields(self._project):
            return False

        # These writes leave no stamp, so if they are cut off, the next pull has to read all tasks.
        pulled_whole_at = self._store.projects.get(self._project).pulled_whole_at
        self._store.projects.update(self._project, pulled_whole_at=None)
        for (name, value), ids in tasks_by_cell.items():
            for start in range(0, len(ids), PAGE_SIZE):
                self._set_column(ids[start : start + PAGE_SIZE], name, value)
        self._store.projects.update(self._project, pulled_whole_at=pulled_whole_at)
        return True

    def _set_column(self, ids: Sequence[int], name: str, value: str | float) -> None:
        self._studio.set_field(self._project, ids, name, value)
        tasks = [self._copy.tasks[task] for task in ids]
        self._copy.update(
            msgspec.structs.replace(task, data=task.data | {name: value}) for task in tasks
        )
