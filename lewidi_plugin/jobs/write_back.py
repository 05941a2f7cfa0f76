"""Writes a project's results: the tab, the summary, and the tasks for as long as a slice lasts."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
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
from lewidi_plugin.studio.task_meta import Outcome, has_room, needs_writing, write_results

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


def write_back(
    studio: Studio,
    store: Store,
    project: Project,
    copy: Copy,
    analyses: Sequence[Analysis],
    settings: Settings,
) -> Written:
    results: dict[int, dict[str, Any]] = defaultdict(dict)
    for analysis in analyses:
        for task, result in task_results(analysis, settings):
            results[task][analysis.votes.name] = result
    entropy = {task: max(r["entropy"] for r in found.values()) for task, found in results.items()}
    # Results that must go from a reopened task come first, then the most contested tasks.
    order = sorted(copy.tasks, key=lambda task: (-entropy.get(task, 2), task))
    write_tab(studio, project.id, [task for task in order if entropy.get(task)])
    due = [task for task in order if needs_writing(copy.tasks[task].meta, results.get(task, {}))]
    if len(due) > LONG_FILL:
        write_summary(studio, project.id, project_summary(analyses, len(due)))

    outcomes: Counter[Outcome] = Counter()
    waits, deadline = [], time.monotonic() + SLICE_SECONDS
    for task in due:
        quiet_for = (studio.now() - copy.tasks[task].updated_at).total_seconds()
        if abs(quiet_for) < settings.quiet_seconds:
            waits.append(settings.quiet_seconds - quiet_for)
        elif time.monotonic() < deadline:
            store.projects.update(project.id, writing=task)
            outcome, current = write_results(
                studio, project, copy.tasks[task], results.get(task, {})
            )
            copy.update([current] if current else [])
            outcomes[outcome] += 1
    store.projects.update(project.id, writing=None)

    waits += [settings.quiet_seconds] * outcomes[Outcome.CHANGED]
    refused = outcomes[Outcome.REFUSED] + sum(not has_room(copy.tasks[t].meta) for t in entropy)
    warn_once(f"refused {project.id}", _about_refused(project.id, refused))
    left = len(due) - outcomes[Outcome.WRITTEN] - outcomes[Outcome.REFUSED]
    pending = left - len(waits)
    summary = project_summary(analyses, left if left > LONG_FILL else 0)
    write_summary(studio, project.id, summary)
    again_in = 0.0 if pending and outcomes[Outcome.WRITTEN] else min(waits, default=None)
    written = outcomes[Outcome.WRITTEN]
    return Written(summary, len(entropy), written, pending, len(waits), refused, again_in)


def _about_refused(project: int, refused: int) -> str:
    return bool(refused) * (
        f"Project {project}: could not write to {counted(refused, 'task')}. Check that their "
        "meta is a JSON object whose key `lewidi` is free, and see Label Studio's log."
    )
