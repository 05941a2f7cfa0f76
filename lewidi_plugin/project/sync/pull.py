"""Brings the local copy of a project's tasks up to date."""

import math
import time
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from pydantic import BaseModel

from lewidi_plugin.data.memory import without_collection
from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import usable_controls
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.authorship import originals_to_keep
from lewidi_plugin.studio.counters import mend_counters
from lewidi_plugin.studio.description import remove_summary
from lewidi_plugin.studio.ledger import latest_annotation
from lewidi_plugin.studio.records import Project, User
from lewidi_plugin.studio.task_data import with_columns
from lewidi_plugin.studio.tasks import LiveTask, stamp_of
from lewidi_plugin.study.ownership import refuse_to_overwrite
from lewidi_plugin.study.snapshot import Snapshot, newer_copies

#: Covers the rounding of the server's clock, and writes that were stamped but not yet committed.
LOOK_BACK_SECONDS = 5
#: Some changes leave no trace, such as a Data Manager action on a data field.
WHOLE_PULL_SECONDS = 24 * 3600

#: If the last pull seems to lie further ahead than this, the server's clock was set back.
_CLOCK_SLACK_SECONDS = 2
_IDS_AT_ONCE = 50


class TaskCopy:
    """A project's tasks, in memory and in the store."""

    def __init__(self, store: Store, state: ProjectState) -> None:
        self._copies = store.tasks
        self._ledgers = store.ledgers
        self._project = state.id
        self.ledger = store.ledgers.load(state)
        self.tasks = store.tasks.recall(state)
        #: How many tasks were new, changed or gone.
        self.changes = 0
        #: False while a pull of all tasks has further slices to go.
        self.is_complete = True
        #: For how long nobody had annotated when it was pulled.
        self.idle_seconds = math.inf

    def update(self, tasks: Iterable[LiveTask]) -> None:
        changed = [task for task in tasks if self.tasks.get(task.id) != task]
        for task in changed:
            originals = originals_to_keep(
                self.tasks.get(task.id, task), task, self.ledger.originals
            )
            self._ledgers.keep_originals(self._project, originals)
            self.ledger.originals.update(originals)
        same_votes = all(_has_same_votes(self.tasks.get(task.id), task) for task in changed)
        self._copies.save(self._project, changed, same_votes=same_votes)
        self.tasks.update({task.id: task for task in changed})
        self.changes += len(changed)

    def remove(self, gone: Collection[int]) -> None:
        self._copies.delete(self._project, gone)
        for task in gone:
            del self.tasks[task]
        self.changes += len(gone)


class _WholePull(BaseModel):
    """A pull of all tasks, in the order of their ids."""

    #: On the server's clock.
    started: float
    circumstances: str
    last_id: int = 0


def pull(
    studio: Studio, store: Store, project: Project, settings: Settings, seconds: float = math.inf
) -> tuple[Snapshot, TaskCopy]:
    """The caller holds the project's lock for syncing, and has read the project since.

    With a limit of `seconds`, another pull is bound to follow. A pull of all tasks then stops in
    time, and the next call goes on from there. While people are voting, the search for changes
    that left no time stamp is also left to a later call.
    """
    refuse_to_overwrite(studio, store, project, settings)
    users = studio.users()
    try:
        usable_controls(project, settings)
    except InputError:
        # The summary is of a control that is gone.
        remove_summary(studio, project)
        raise
    copy = pull_tasks(studio, store, project, users, seconds)
    if not copy.is_complete:
        return Snapshot(project, users, {}, settings), copy
    if store.projects.get(project.id).pulled is None:
        with store.rulings.lock(project.id):
            known = store.rulings.load(project.id)
            store.rulings.add(project.id, newer_copies(copy.tasks.values(), known))
    rulings = store.rulings.load(project.id)
    snapshot = Snapshot.of(project, users, dict(copy.tasks), settings, copy.ledger, rulings)
    store.ledgers.save(project.id, snapshot.ledger)
    store.projects.save_pulled(project, users)
    return snapshot, copy


@without_collection()
def pull_tasks(
    studio: Studio, store: Store, project: Project, users: Sequence[User], seconds: float = math.inf
) -> TaskCopy:
    store.projects.identify(project.id, project.identity)
    state = store.projects.get(project.id)
    copy = TaskCopy(store, state)
    # The last sync was cut off between writing this task and checking it.
    if state.writing in copy.tasks and (current := studio.task(project.id, state.writing)):
        mend_counters(studio, project, copy.tasks[current.id], current)

    now = studio.now().timestamp()
    if whole := _whole_pull_needed(state, now, _circumstances(project, users)):
        _pull_whole(studio, store, project.id, copy, whole, seconds)
    else:
        _pull_changes(studio, project.id, copy, since=state.pulled_at or 0.0)
        if _needs_sweep(studio, project, copy, can_wait=math.isfinite(seconds)):
            _sweep(studio, project.id, copy)
        store.projects.update(project.id, pulled_at=now, writing=None)
    if latest := latest_annotation(copy.tasks.values()):
        # A stamp far in the future is a wrong clock's.
        copy.idle_seconds = abs(now - latest.timestamp())
    store.tasks.remember(store.projects.get(project.id), copy.tasks)
    return copy


def _circumstances(project: Project, users: Sequence[User]) -> str:
    """What changes tasks without stamping them. With a cohort, that is any import."""
    cohort = [project.overlap_cohort_percentage, project.task_number] if project.has_cohort else []
    return f"{project.maximum_annotations} {cohort} {sorted(user.id for user in users)}"


def _whole_pull_needed(state: ProjectState, now: float, circumstances: str) -> _WholePull | None:
    if state.unfinished_pull is not None:
        unfinished = _WholePull.model_validate_json(state.unfinished_pull)
        if unfinished.circumstances == circumstances:
            return unfinished
    elif circumstances == state.circumstances:
        is_recent = (state.pulled_whole_at or 0) > now - WHOLE_PULL_SECONDS
        clock_is_steady = (state.pulled_at or 0) < now + _CLOCK_SLACK_SECONDS
        if is_recent and clock_is_steady:
            return None
    return _WholePull(started=now, circumstances=circumstances)


def _pull_whole(
    studio: Studio, store: Store, project: int, copy: TaskCopy, whole: _WholePull, seconds: float
) -> None:
    deadline = time.monotonic() + seconds
    first_id = whole.last_id + 1
    seen: set[int] = set()
    for page in studio.task_pages(project, after_id=whole.last_id):
        copy.update(page)
        seen.update(task.id for task in page)
        whole.last_id = page[-1].id
        if time.monotonic() > deadline:
            copy.is_complete = False
            break
    last_id = math.inf if copy.is_complete else whole.last_id
    copy.remove([task for task in copy.tasks if first_id <= task <= last_id and task not in seen])
    if not copy.is_complete:
        store.projects.update(project, unfinished_pull=whole.model_dump_json(), writing=None)
        return
    store.projects.update(
        project,
        pulled_at=whole.started,
        pulled_whole_at=whole.started,
        circumstances=whole.circumstances,
        unfinished_pull=None,
        writing=None,
    )


def _pull_changes(studio: Studio, project: int, copy: TaskCopy, since: float) -> None:
    changed_since = datetime.fromtimestamp(since - LOOK_BACK_SECONDS, UTC)
    for page in studio.task_pages(project, changed_since):
        copy.update(page)


def _needs_sweep(studio: Studio, project: Project, copy: TaskCopy, can_wait: bool) -> bool:
    """Whether the project's totals show a change that the copy lacks."""
    if _totals_match(project, copy.tasks.values()):
        return False
    # While people vote, the totals are nearly always a vote ahead of the copy or behind it, and a
    # sweep of a large project would stall their requests for seconds.
    if can_wait and copy.changes and project.task_number == len(copy.tasks):
        return False
    return not _totals_match(studio.project(project.id), copy.tasks.values())


def _totals_match(project: Project, tasks: Collection[LiveTask]) -> bool:
    are_skips = [annotation.was_cancelled for task in tasks for annotation in task.annotations]
    labelled = [task for task in tasks if task.is_labeled]
    return (
        project.task_number == len(tasks)
        and project.finished_task_number == len(labelled)
        and project.total_annotations_number == are_skips.count(False)
        and project.skipped_annotations_number == are_skips.count(True)
    )


def _sweep(studio: Studio, project: int, copy: TaskCopy) -> None:
    """Find what has no new time stamp: deleted tasks, and those reopened in bulk."""
    stamps = {stamp.id: stamp for stamp in studio.stamps(project)}
    copy.remove([task for task in copy.tasks if task not in stamps])
    stale = [
        task
        for task, stamp in stamps.items()
        if task not in copy.tasks or stamp_of(copy.tasks[task]) != stamp
    ]
    for start in range(0, len(stale), _IDS_AT_ONCE):
        copy.update(studio.tasks(project, stale[start : start + _IDS_AT_ONCE]))


def _has_same_votes(old: LiveTask | None, new: LiveTask) -> bool:
    """Whether they differ only in what no figure depends on, such as our own results."""
    return (
        old is not None
        and old.annotations == new.annotations
        and old.is_labeled == new.is_labeled
        and old.overlap == new.overlap
        and with_columns(old.data, {}) == with_columns(new.data, {})
    )
