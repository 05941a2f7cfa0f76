"""Puts generated items into a project, each of them once."""

import pandas as pd

from lewidi_plugin.data.generated import TIMES
from lewidi_plugin.errors import LewidiError, counted
from lewidi_plugin.project.sync.changes import FieldChange
from lewidi_plugin.project.sync.pull import pull_tasks
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.stats.planning.sampling import lots
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import Project
from lewidi_plugin.studio.tasks import LiveTask

_TASKS_AT_ONCE = 500


def import_items(studio: Studio, store: Store, project: Project, items: pd.DataFrame) -> int:
    """Returns how many were new. They come in a random order, so that a team which stops half way
    has still labelled a sample."""
    shuffled = items.iloc[lots(items["item"].tolist()).argsort()].to_dict("records")
    data = {
        one["item"]: {str(name): value for name, value in one.items() if value is not None}
        for one in shuffled
    }

    def count_of(task: LiveTask) -> dict[str, object]:
        """More samples can bring more repeats."""
        own = data.get(str(task.data.get("item")))
        return {TIMES: own[TIMES]} if own and own[TIMES] > task.data.get(TIMES, 1) else {}

    with store.lock(Job.SYNC, project.id, wait=True):
        copy = pull_tasks(studio, store, project, studio.users())
        known = {str(task.data.get("item")) for task in copy.tasks.values()}
        new = [own for item, own in data.items() if item not in known]
        for start in range(0, len(new), _TASKS_AT_ONCE):
            studio.import_tasks(project.id, new[start : start + _TASKS_AT_ONCE])
        changes = FieldChange.where_needed(copy.tasks.values(), count_of)
        written = TaskWriter(studio, store, project, copy, quiet_seconds=0).write_all(changes)
    if failed := len(changes) - len(written):
        raise LewidiError(f"Could not update {counted(failed, 'task')}. Run it again.")
    return len(new)
