"""Carries a sample out in a project: it marks the tasks, and gives them a tab."""

from dataclasses import replace

from lewidi_plugin.errors import LewidiError, counted
from lewidi_plugin.project.sync.changes import FieldChange
from lewidi_plugin.project.sync.pull import pull_tasks
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.stats.planning.sampling import lots
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.tabs import SAMPLE, Tab, outdated_tabs, read_views, save_tabs
from lewidi_plugin.studio.task_data import SAMPLE_FIELD
from lewidi_plugin.study.ownership import keep_records
from lewidi_plugin.study.snapshot import Snapshot

_TURNS = 1_000_000


def serve_sample(
    studio: Studio, store: Store, snapshot: Snapshot, settings: Settings, plan: Plan
) -> int:
    """Returns the id of the tab. The plan is stored first, so that a run that is cut off goes on
    with it."""
    project = snapshot.project
    keep_records(studio, store, snapshot, settings)
    ids = [one.id for one in plan.items]
    # The tab serves them in this order, so that a part of the sample is a sample too.
    turn_of = {item: 1 + int(lot * _TURNS) for item, lot in zip(ids, lots(ids), strict=True)}
    with store.lock(Job.SYNC, project.id, wait=True):
        if plan not in store.plans.load(project.id):
            store.plans.add(project.id, plan)
        copy = pull_tasks(studio, store, project, studio.users())
        drawn = [task for task in copy.tasks.values() if str(task.id) in turn_of]
        changes = FieldChange.where_needed(
            drawn, lambda task: {SAMPLE_FIELD: turn_of[str(task.id)]}
        )
        written = TaskWriter(studio, store, project, copy, settings.quiet_seconds).write_all(
            changes
        )
        if failed := len(changes) - len(written):
            raise LewidiError(f"Could not mark {counted(failed, 'task')}. Run it again.")
        views = read_views(studio, project.id, store.projects.get(project.id).tab_ids)
        tab = Tab.above_zero(SAMPLE_FIELD, [task.id for task in drawn])
        outdated = outdated_tabs(views, {SAMPLE: replace(tab, sorted_by=SAMPLE_FIELD)})
        return save_tabs(studio, project.id, views, outdated, [SAMPLE_FIELD])[SAMPLE]
