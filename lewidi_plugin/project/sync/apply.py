"""Writes a project's results: tabs, summary, and the tasks for as long as a slice lasts."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from lewidi_plugin.errors import counted
from lewidi_plugin.logs import warn_once
from lewidi_plugin.outputs.project_summary import project_summary
from lewidi_plugin.project.sync.desired_state import Wanted
from lewidi_plugin.project.sync.pull import TaskCopy
from lewidi_plugin.project.sync.task_writer import Outcome, TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import PAGE_SIZE, Studio
from lewidi_plugin.studio.description import write_summary
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.tabs import write_tabs
from lewidi_plugin.studio.task_meta import has_room

#: After this long a round ends, so that training and other projects get their turn.
SLICE_SECONDS = 15.0
#: Each round goes over all tasks, so beyond this many the slices grow to keep a fill linear.
SLICE_TASKS = 15_000
#: With more tasks than this to write, the summary shows the progress and columns go in bulk.
LONG_FILL = 50


@dataclass(frozen=True)
class Written:
    summary: str
    finished: int
    written: int
    #: Tasks that the slice had no time for, and those that wait because they were just touched.
    pending: int
    waiting: int
    refused: int
    #: Seconds until there is more to write, if there is.
    again_in: float | None


def report_address(project: int, settings: Settings, state: ProjectState | None) -> str | None:
    backend = settings.public_url or (state and state.backend_url)
    return f"{backend.rstrip('/')}/report/{project}" if backend else None


class WriteBack:
    """One round's writes."""

    def __init__(
        self, studio: Studio, store: Store, project: Project, copy: TaskCopy, settings: Settings
    ) -> None:
        self._studio, self._store, self._project = studio, store, project.id
        self._copy, self._settings = copy, settings
        self._writer = TaskWriter(studio, store, project, copy, settings.quiet_seconds)
        if settings.columns:
            store.projects.update(project.id, wrote_columns=True)
        self._state = store.projects.get(project.id)
        self._seconds_left = SLICE_SECONDS * max(1, len(copy.tasks) / SLICE_TASKS)
        self._outcomes: dict[int, Outcome] = {}
        self._waits: dict[int, float] = {}

    def withdraw(self, open_items: Collection[str]) -> None:
        """Take results off reopened tasks. It needs no analysis, so it outlives a failed one."""
        nothing = Wanted([], self._settings, self._state)
        for task in nothing.due({int(item): self._copy.tasks[int(item)] for item in open_items}):
            self._write(task, nothing)

    def publish(self, analyses: Sequence[Analysis]) -> Written:
        studio, project, tasks = self._studio, self._project, self._copy.tasks
        wanted = Wanted(analyses, self._settings, self._state)
        address = report_address(project, self._settings, self._state)
        write_tabs(studio, project, wanted.tabs(), wanted.number_columns())
        self._write_columns_in_bulk(wanted)
        due = wanted.due(tasks)
        # A changed summary calls our webhook, so a fill that fails must not announce itself.
        announce = len(due) > LONG_FILL
        for task in due:
            if self._write(task, wanted) and announce:
                write_summary(studio, project, project_summary(analyses, len(due), address))
                announce = False

        outcomes = Counter(self._outcomes.values())
        refused = outcomes[Outcome.REFUSED] + sum(
            not has_room(tasks[t].meta) for t in wanted.results
        )
        _report_refused(project, refused)
        left = sum(self._outcomes.get(task, Outcome.CHANGED) is Outcome.CHANGED for task in due)
        summary = project_summary(analyses, left if left > LONG_FILL else 0, address)
        write_summary(studio, project, summary)
        waits = [self._waits[task] for task in due if task in self._waits]
        written, pending = outcomes[Outcome.WRITTEN], left - len(waits)
        again_in = 0.0 if pending and written else min(waits, default=None)
        return Written(
            summary, len(wanted.results), written, pending, len(waits), refused, again_in
        )

    def _write(self, task: int, wanted: Wanted) -> bool:
        """Try a task, once in a round. Returns whether it was written."""
        if task in self._outcomes or task in self._waits:
            return False
        if wait := self._writer.wait_for(task):
            self._waits[task] = wait
        elif self._seconds_left > 0:
            started = time.monotonic()
            self._outcomes[task] = self._writer.write(task, wanted.changes)
            self._seconds_left -= time.monotonic() - started
            if self._outcomes[task] is Outcome.CHANGED:
                self._waits[task] = self._settings.quiet_seconds
        return self._outcomes.get(task) is Outcome.WRITTEN

    def _write_columns_in_bulk(self, wanted: Wanted) -> None:
        """Whatever this leaves goes with the task's own write."""
        project, tasks, by_value = self._project, self._copy.tasks, defaultdict(list)
        for task, columns in wanted.columns.items():
            for key, value in columns.items():
                if tasks[task].data.get(key) != value and not self._writer.wait_for(task):
                    by_value[key, value].append(task)
        many = len({task for ids in by_value.values() for task in ids}) > LONG_FILL
        if not (many and self._studio.can_set_fields(project)):
            return
        # These writes leave no stamp, so if they are cut off, the next pull has to read all tasks.
        self._store.projects.update(project, pulled_whole_at=None)
        for (key, value), ids in by_value.items():
            for part in (ids[start : start + PAGE_SIZE] for start in range(0, len(ids), PAGE_SIZE)):
                self._studio.set_field(project, part, key, value)
                self._copy.update(
                    tasks[n].model_copy(update={"data": tasks[n].data | {key: value}}) for n in part
                )
        self._store.projects.update(project, pulled_whole_at=self._state.pulled_whole_at)


def _report_refused(project: int, refused: int) -> None:
    message = (
        f"Project {project}: could not write to {counted(refused, 'task')}. Check that their "
        "meta is a JSON object whose key `lewidi` is free, and see Label Studio's log."
    )
    warn_once(f"refused {project}", message if refused else "")
