"""Removes from a project what lewidi wrote, and only that. It can be cut off and run again."""

import json
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from lewidi_plugin.errors import LewidiError, counted
from lewidi_plugin.logs import log
from lewidi_plugin.project.sync.changes import FieldChange, TaskChange, has_our_columns, withdrawals
from lewidi_plugin.project.sync.pull import pull_tasks
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import has_summary, remove_summary
from lewidi_plugin.studio.records import Backend, Project, View, Webhook
from lewidi_plugin.studio.registration import is_our_version, is_our_webhook, is_ours
from lewidi_plugin.studio.tabs import our_tabs, read_views, without_lost_columns
from lewidi_plugin.studio.task_data import TURN_FIELDS
from lewidi_plugin.studio.tasks import LiveTask
from lewidi_plugin.study.ownership import refuse_to_overwrite

#: Deleting many predictions at once locks a SQLite server, so annotators get a turn in between.
PREDICTIONS_AT_ONCE = 50
PAUSE_SECONDS = 0.5


@dataclass(frozen=True)
class Traces:
    """What lewidi has left in a project."""

    backends: list[Backend]
    webhooks: list[Webhook]
    tabs: list[View]
    has_summary: bool
    tasks: list[int]
    predictions: list[int]


def find_traces(studio: Studio, store: Store, project: int, settings: Settings) -> Traces:
    found = studio.project(project)
    refuse_to_overwrite(studio, store, found, settings)
    state = store.projects.find_same(found)
    backends = [backend for backend in studio.backends(project) if is_ours(backend)]
    tasks = [task for page in studio.task_pages(project) for task in page]
    has_columns = has_our_columns(settings, state)
    last_id = max((task.id for task in tasks), default=0)
    return Traces(
        backends=backends,
        webhooks=[hook for hook in studio.webhooks(project) if is_our_webhook(hook, backends)],
        tabs=our_tabs(read_views(studio, project, state.tab_ids if state else {})),
        has_summary=has_summary(found.description),
        tasks=sorted({one.task for one in (*withdrawals(tasks, has_columns), *_unmarking(tasks))}),
        predictions=[
            prediction.id
            for task in studio.with_predictions(project, 0, last_id)
            for prediction in task.predictions
            if is_our_version(prediction.model_version)
        ],
    )


def remove_traces(
    studio: Studio, store: Store, project_id: int, settings: Settings, traces: Traces
) -> None:
    """Whatever a sync has added to the tasks and tabs since `traces` were found goes too."""
    with store.lock(Job.SYNC, project_id, wait=True):
        project = studio.project(project_id)
        _restore_selection(studio, store, project, traces.backends)
        things: list[Webhook | Backend | View] = [*traces.webhooks, *traces.backends]
        store.projects.identify(project_id, project.identity)
        state = store.projects.get(project_id)
        views = read_views(studio, project_id, state.tab_ids)
        if has_our_columns(settings, state):
            for view in without_lost_columns(views, columns=()):
                studio.save_view(project_id, view.id, view.data)
        for thing in things + our_tabs(views):
            studio.delete(thing)
        store.projects.update(
            project_id, connected=False, backend_url=None, disconnected_at=time.time()
        )
        remove_summary(studio, project)
        not_cleared = _clear_tasks(studio, store, project, settings)
        _delete_predictions(studio, traces.predictions)
        if not_cleared:
            raise LewidiError(f"Could not clear {counted(not_cleared, 'task')}. Run it again.")
        store.projects.drop_copies(project_id)


def _restore_selection(
    studio: Studio, store: Store, project: Project, backends: list[Backend]
) -> None:
    """Select what was selected before `connect`, unless someone has chosen another model since."""
    selected = project.model_version
    if is_our_version(selected) or selected in [backend.title for backend in backends]:
        earlier = store.projects.get(project.id).earlier_selection
        selection = json.loads(earlier) if earlier else {"model_version": ""}
        studio.update_project(project, **selection)
    store.projects.update(project.id, earlier_selection=None)


def _clear_tasks(studio: Studio, store: Store, project: Project, settings: Settings) -> int:
    """Returns how many it could not clear."""
    copy = pull_tasks(studio, store, project, studio.users())
    has_columns = has_our_columns(settings, store.projects.get(project.id))
    due = withdrawals(copy.tasks.values(), has_columns)
    writer = TaskWriter(studio, store, project, copy, settings.quiet_seconds)
    failed = len(due) - len(writer.write_all(due))
    due = _unmarking(copy.tasks.values())
    return failed + len(due) - len(writer.write_all(due))


def _unmarking(tasks: Iterable[LiveTask]) -> list[TaskChange]:
    return FieldChange.where_needed(tasks, lambda _: dict.fromkeys(TURN_FIELDS))


def _delete_predictions(studio: Studio, predictions: Sequence[int]) -> None:
    for done, prediction in enumerate(predictions, start=1):
        studio.delete_prediction(prediction)
        if done % PREDICTIONS_AT_ONCE == 0:
            log.info("Deleted %d of %d predictions.", done, len(predictions))
            time.sleep(PAUSE_SECONDS)
