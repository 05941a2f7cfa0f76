"""Writes a project's results: the tab, the summary, and the tasks for as long as a slice lasts."""

import time
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from lewidi_plugin.errors import counted
from lewidi_plugin.jobs.pull import Copy
from lewidi_plugin.logs import warn_once
from lewidi_plugin.report.project_summary import project_summary
from lewidi_plugin.report.task_results import task_results
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.results import Analysis
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.client import Studio
from lewidi_plugin.studio.contested_tab import write_tab
from lewidi_plugin.studio.description import write_summary
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.task_meta import Outcome, Results, has_room, needs_writing, write_results

#: After this long a round ends, so that training and other projects get their turn.
SLICE_SECONDS = 15.0
#: With more tasks than this to write, the summary shows the progress.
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


class WriteBack:
    """One round's writes."""

    def __init__(
        self, studio: Studio, store: Store, project: Project, copy: Copy, settings: Settings
    ) -> None:
        self._studio, self._store, self._project = studio, store, project
        self._copy, self._settings = copy, settings
        self._seconds_left = SLICE_SECONDS
        self._outcomes: dict[int, Outcome] = {}
        self._waits: dict[int, float] = {}

    def withdraw(self, open_items: Collection[str]) -> None:
        """Take results off reopened tasks. It needs no analysis, so it outlives a failed one."""
        for task in sorted(map(int, open_items)):
            if needs_writing(self._copy.tasks[task].meta, {}):
                self._write(task, {})

    def publish(self, analyses: Sequence[Analysis]) -> Written:
        studio, project, tasks = self._studio, self._project.id, self._copy.tasks
        results: dict[int, dict[str, Any]] = defaultdict(dict)
        for analysis in analyses:
            for task, result in task_results(analysis, self._settings):
                results[task][analysis.votes.name] = result
        entropy = {task: max(r["entropy"] for r in own.values()) for task, own in results.items()}
        # Results that must go come first, then the most contested tasks.
        order = sorted(tasks, key=lambda task: (-entropy.get(task, 2), task))
        write_tab(studio, project, [task for task in order if entropy.get(task)])

        due = [task for task in order if needs_writing(tasks[task].meta, results[task])]
        # A changed summary calls our webhook, so a fill that fails must not announce itself.
        announce = len(due) > LONG_FILL
        for task in due:
            if self._write(task, results[task]) and announce:
                write_summary(studio, project, project_summary(analyses, len(due)))
                announce = False

        outcomes = Counter(self._outcomes.values())
        refused = outcomes[Outcome.REFUSED] + sum(not has_room(tasks[t].meta) for t in entropy)
        _report_refused(project, refused)
        left = sum(self._outcomes.get(task, Outcome.CHANGED) is Outcome.CHANGED for task in due)
        summary = project_summary(analyses, left if left > LONG_FILL else 0)
        write_summary(studio, project, summary)
        waits = [self._waits[task] for task in due if task in self._waits]
        written, pending = outcomes[Outcome.WRITTEN], left - len(waits)
        again_in = 0.0 if pending and written else min(waits, default=None)
        return Written(summary, len(entropy), written, pending, len(waits), refused, again_in)

    def _write(self, task: int, results: Results) -> bool:
        """Try a task, once in a round. Returns whether it was written."""
        if task in self._outcomes or task in self._waits:
            return False
        pulled, quiet_seconds = self._copy.tasks[task], self._settings.quiet_seconds
        quiet_for = (self._studio.now() - pulled.updated_at).total_seconds()
        if abs(quiet_for) < quiet_seconds:
            self._waits[task] = quiet_seconds - quiet_for
        elif self._seconds_left > 0:
            started = time.monotonic()
            self._store.projects.update(self._project.id, writing=task)
            outcome, current = write_results(self._studio, self._project, pulled, results)
            self._copy.update([current] if current else [])
            self._store.projects.update(self._project.id, writing=None)
            self._outcomes[task] = outcome
            self._seconds_left -= time.monotonic() - started
            if outcome is Outcome.CHANGED:
                self._waits[task] = quiet_seconds
        return self._outcomes.get(task) is Outcome.WRITTEN


def _report_refused(project: int, refused: int) -> None:
    message = (
        f"Project {project}: could not write to {counted(refused, 'task')}. Check that their "
        "meta is a JSON object whose key `lewidi` is free, and see Label Studio's log."
    )
    warn_once(f"refused {project}", message if refused else "")
