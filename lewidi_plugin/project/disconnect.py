"""Removes from a project what lewidi wrote, and only that. It can be cut off and run again."""

import json
import time
from dataclasses import dataclass

from lewidi_plugin.errors import LewidiError, counted
from lewidi_plugin.logs import log
from lewidi_plugin.project.sync.desired_state import Wanted
from lewidi_plugin.project.sync.pull import pull_tasks
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import without_summary
from lewidi_plugin.studio.records import Backend, Project, View, Webhook
from lewidi_plugin.studio.registration import is_our_version, is_our_webhook, is_ours
from lewidi_plugin.studio.tabs import our_tabs

#: Deleting many predictions at once locks a SQLite server, so annotators get a turn in between.
PREDICTIONS_AT_ONCE, PAUSE_SECONDS = 50, 0.5


@dataclass(frozen=True)
class Traces:
    backends: list[Backend]
    webhooks: list[Webhook]
    tabs: list[View]
    summaries: int
    tasks: list[int]
    predictions: list[int]

    def counts(self) -> dict[str, int]:
        return {name: n if isinstance(n, int) else len(n) for name, n in vars(self).items()}


def find_traces(studio: Studio, store: Store, project: int, settings: Settings) -> Traces:
    description, backends = studio.project(project).description, studio.backends(project)
    ours = list(filter(is_ours, backends))
    tasks = {task.id: task for page in studio.task_pages(project) for task in page}
    holders = studio.with_predictions(project, 0, max(tasks, default=0))
    return Traces(
        ours,
        [hook for hook in studio.webhooks(project) if is_our_webhook(hook, ours)],
        our_tabs(studio.views(project)),
        int(without_summary(description) != description),
        Wanted([], settings, store.projects.find(project)).due(tasks),
        [p.id for task in holders for p in task.predictions if is_our_version(p.model_version)],
    )


def disconnect(
    studio: Studio, store: Store, project_id: int, settings: Settings, traces: Traces
) -> None:
    """`traces` are removed, and whatever a sync has added to the tasks and tabs since."""
    with store.lock(Job.SYNC, project_id, wait=True):
        project = studio.project(project_id)
        _restore_selection(studio, store, project, traces.backends)
        things: list[Webhook | Backend | View] = [*traces.webhooks, *traces.backends]
        for thing in things + our_tabs(studio.views(project_id)):
            studio.delete(thing)
        store.projects.update(project_id, connected=False, backend_url=None)
        if (description := without_summary(project.description)) != project.description:
            studio.update_project(project_id, description=description)
        copy = pull_tasks(studio, store, project, studio.users())
        nothing = Wanted([], settings, store.projects.get(project_id))
        writer = TaskWriter(studio, store, project, copy, settings.quiet_seconds)
        due = nothing.due(copy.tasks)
        left = len(due) - len(writer.write_all(due, nothing.changes))
        for done, prediction in enumerate(traces.predictions, start=1):
            studio.delete_prediction(prediction)
            if done % PREDICTIONS_AT_ONCE == 0:
                log.info("Deleted %d of %d predictions.", done, len(traces.predictions))
                time.sleep(PAUSE_SECONDS)
        if left:
            raise LewidiError(f"Could not clear {counted(left, 'task')}. Run it again.")
        store.projects.drop_copies(project_id)


def _restore_selection(
    studio: Studio, store: Store, project: Project, backends: list[Backend]
) -> None:
    """Unless someone has selected another model since."""
    earlier, selected = store.projects.get(project.id).earlier_selection, project.model_version
    if is_our_version(selected) or selected in (backend.title for backend in backends):
        studio.update_project(
            project.id, **(json.loads(earlier) if earlier else {"model_version": ""})
        )
    store.projects.update(project.id, earlier_selection=None)
