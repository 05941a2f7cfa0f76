"""Brings the local copy of a project's tasks up to date."""

from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.counters import mend_counters
from lewidi_plugin.studio.records import LiveTask, Project, User

#: Covers the rounding of the server's clock, and writes that were stamped but not yet committed.
OVERLAP_SECONDS = 5
#: Some changes leave no trace, such as a Data Manager action on a data field.
WHOLE_PULL_SECONDS = 24 * 3600

_IDS_AT_ONCE = 50


class Copy:
    """A project's tasks, in memory and in the store."""

    def __init__(self, store: Store, project: int, pulled_at: float | None) -> None:
        self._store, self._project = store, project
        self.tasks = store.tasks.recall(project, pulled_at)
        #: How many tasks were new, changed or gone.
        self.changes = 0

    def update(self, tasks: Iterable[LiveTask]) -> None:
        changed = [task for task in tasks if self.tasks.get(task.id) != task]
        self._store.tasks.save(self._project, changed)
        self.tasks |= {task.id: task for task in changed}
        self.changes += len(changed)

    def keep_only(self, ids: Collection[int]) -> None:
        gone = [task for task in self.tasks if task not in ids]
        self._store.tasks.delete(self._project, gone)
        for task in gone:
            del self.tasks[task]
        self.changes += len(gone)


def pull(
    studio: Studio, store: Store, project_id: int, settings: Settings
) -> tuple[Snapshot, Copy]:
    """The caller holds the project's lock."""
    project, users = studio.project(project_id), studio.users()
    usable_controls(project, settings)
    copy = pull_tasks(studio, store, project, users)
    snapshot = Snapshot(project, users, list(copy.tasks.values()), settings)
    snapshot.store(store)
    return snapshot, copy


@without_collection()
def pull_tasks(studio: Studio, store: Store, project: Project, users: Sequence[User]) -> Copy:
    store.projects.identify(project.id, project.identity)
    state = store.projects.get(project.id)
    copy = Copy(store, project.id, state.pulled_at)
    if state.writing in copy.tasks and (now := studio.task(project.id, state.writing)):
        mend_counters(studio, project, copy.tasks[now.id], now)

    started = studio.now().timestamp()
    circumstances = f"{project.maximum_annotations} {sorted(user.id for user in users)}"
    progress = {"pulled_at": started, "circumstances": circumstances, "writing": None}
    since = state.pulled_at or 0.0
    recent = started - WHOLE_PULL_SECONDS < (state.pulled_whole_at or 0) and since < started + 2
    if recent and circumstances == state.circumstances:
        for page in studio.task_pages(
            project.id, datetime.fromtimestamp(since - OVERLAP_SECONDS, UTC)
        ):
            copy.update(page)
        if not _totals_match(studio.project(project.id), copy.tasks.values()):
            _sweep(studio, project.id, copy)
    else:
        seen: set[int] = set()
        for page in studio.task_pages(project.id):
            copy.update(page)
            seen.update(task.id for task in page)
        copy.keep_only(seen)
        progress["pulled_whole_at"] = started
    store.projects.update(project.id, **progress)
    store.tasks.remember(project.id, started, copy.tasks)
    return copy


def _totals_match(project: Project, tasks: Collection[LiveTask]) -> bool:
    skips = [annotation.was_cancelled for task in tasks for annotation in task.annotations]
    return (
        project.task_number == len(tasks)
        and project.finished_task_number == sum(task.is_labeled for task in tasks)
        and project.total_annotations_number == skips.count(False)
        and project.skipped_annotations_number == skips.count(True)
    )


def _sweep(studio: Studio, project: int, copy: Copy) -> None:
    """Finds what has no new time stamp: deleted tasks, and those reopened in bulk."""
    stamps = {stamp.id: stamp for stamp in studio.stamps(project)}
    copy.keep_only(stamps)
    stale = [
        task
        for task, stamp in stamps.items()
        if task not in copy.tasks or copy.tasks[task].stamp() != stamp
    ]
    for start in range(0, len(stale), _IDS_AT_ONCE):
        copy.update(studio.tasks(project, stale[start : start + _IDS_AT_ONCE]))
