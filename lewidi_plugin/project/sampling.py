"""Carries a plan for tasks without votes out in a project: it marks the tasks, and gives them a
tab."""

from collections.abc import Sequence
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
from lewidi_plugin.studio.tabs import NEXT, SAMPLE, Tab, outdated_tabs, read_views, save_tabs
from lewidi_plugin.studio.task_data import NEXT_FIELD, SAMPLE_FIELD
from lewidi_plugin.study.ownership import keep_records
from lewidi_plugin.study.snapshot import Snapshot

_TURNS = 1_000_000


def serve_in_order(
    studio: Studio, store: Store, snapshot: Snapshot, settings: Settings, plan: Plan
) -> int:
    """Returns the id of the tab. The plan is stored first, so that a run that is cut off goes on
    with it."""
    project = snapshot.project
    keep_records(studio, store, snapshot, settings)
    title, field = (SAMPLE, SAMPLE_FIELD) if plan.sample else (NEXT, NEXT_FIELD)
    turn_of = _turns(plan, store.plans.load(project.id))
    with store.lock(Job.SYNC, project.id, wait=True):
        if plan not in store.plans.load(project.id):
            store.plans.add(project.id, plan)
        copy = pull_tasks(studio, store, project, studio.users())
        drawn = [task for task in copy.tasks.values() if str(task.id) in turn_of]
        changes = FieldChange.where_needed(drawn, lambda task: {field: turn_of[str(task.id)]})
        written = TaskWriter(studio, store, project, copy, settings.quiet_seconds).write_all(
            changes
        )
        if failed := len(changes) - len(written):
            raise LewidiError(f"Could not mark {counted(failed, 'task')}. Run it again.")
        views = read_views(studio, project.id, store.projects.get(project.id).tab_ids)
        tab = Tab.above_zero(field, [task.id for task in drawn])
        outdated = outdated_tabs(views, {title: replace(tab, sorted_by=field)})
        return save_tabs(studio, project.id, views, outdated, [field])[title]


def _turns(plan: Plan, stored: Sequence[Plan]) -> dict[str, int]:
    ids = [one.id for one in plan.items]
    if plan.sample:
        # In a random order, so that a part of the sample is a sample too.
        return {item: 1 + int(lot * _TURNS) for item, lot in zip(ids, lots(ids), strict=True)}
    earlier = sum(len(own.items) for own in stored if own.new and own != plan)
    return {item: max(_TURNS - earlier - place, 1) for place, item in enumerate(ids)}
