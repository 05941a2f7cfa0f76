"""The difference between what a project shows and what it should. Nothing here reads or writes."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum, auto

from lewidi_plugin.environment import for_a_browser
from lewidi_plugin.outputs.studio_results import project_summary
from lewidi_plugin.project.sync.desired_state import DesiredState
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import Keeper, with_summary
from lewidi_plugin.studio.overlap import Overlap
from lewidi_plugin.studio.records import View
from lewidi_plugin.studio.tabs import (
    CONTESTED,
    Tab,
    outdated_tabs,
    read_views,
    without_lost_columns,
)
from lewidi_plugin.studio.task_data import TaskColumns, columns_differ, our_columns, with_columns
from lewidi_plugin.studio.task_meta import (
    Results,
    has_room,
    needs_writing,
    stored_results,
    with_results,
)
from lewidi_plugin.studio.tasks import LiveTask
from lewidi_plugin.study.ownership import as_keeper
from lewidi_plugin.study.snapshot import Snapshot


@dataclass(frozen=True)
class CurrentState:
    """A project as it was last read."""

    tasks: Mapping[int, LiveTask]
    views: Sequence[View] = ()
    description: str = ""
    #: Whether data fields with the names of our columns are ours. Otherwise they are the user's.
    has_our_columns: bool = False
    pages_address: str | None = None
    #: When all tasks were last read. One that has changed since then is news, and no backlog.
    read_whole_at: float = math.inf
    #: By task whose overlap is wrong, the right one.
    corrected_overlaps: Mapping[int, Overlap] = field(default_factory=dict)
    #: The tasks that the label stream will serve again.
    open_tasks: Collection[int] = ()
    #: This installation.
    keeper: Keeper | None = None


class Cause(IntEnum):
    """Why a task is written. Tasks are written in this order."""

    #: It is open again, has too few votes, or must be opened for another vote.
    WITHDRAWAL = auto()
    NEW_VOTES = auto()
    #: It had its votes before the project was read, as in a first sync.
    BACKLOG = auto()
    #: Its votes are the same, but a scheme was fitted again or a setting has changed.
    DRIFT = auto()


@dataclass(frozen=True, slots=True)
class TaskChange:
    task: int
    #: By control. Without any, the task's results are withdrawn.
    results: Results
    #: None if the task's data is not ours to change.
    columns: TaskColumns | None
    cause: Cause = Cause.WITHDRAWAL
    overlap: Overlap | None = None

    def is_needed(self, task: LiveTask) -> bool:
        return (
            needs_writing(task.meta, self.results)
            or (self.columns is not None and columns_differ(our_columns(task.data), self.columns))
            or (self.overlap is not None and self.overlap.places != task.overlap)
        )

    def fields(self, task: LiveTask) -> dict[str, object]:
        """What to write, merged into this read of the task."""
        fields: dict[str, object] = {}
        if has_room(task.meta):
            fields["meta"] = with_results(task.meta, self.results)
        if self.columns is not None and our_columns(task.data) != self.columns:
            fields["data"] = with_columns(task.data, self.columns)
        if self.overlap is not None:
            fields |= self.overlap.fields
        return fields


@dataclass(frozen=True, slots=True)
class FieldChange(TaskChange):
    """Sets some of a task's data fields, and leaves its results. None takes a field away."""

    values: Mapping[str, object] = field(default_factory=dict)

    @classmethod
    def where_needed(
        cls, tasks: Iterable[LiveTask], values_for: Callable[[LiveTask], Mapping[str, object]]
    ) -> list[TaskChange]:
        changes = ((task, cls(task.id, {}, None, values=values_for(task))) for task in tasks)
        return [change for task, change in changes if change.is_needed(task)]

    def is_needed(self, task: LiveTask) -> bool:
        return any(task.data.get(name) != value for name, value in self.values.items())

    def fields(self, task: LiveTask) -> dict[str, object]:
        kept = {name: own for name, own in task.data.items() if name not in self.values}
        return {"data": kept | {name: own for name, own in self.values.items() if own is not None}}


@dataclass(frozen=True)
class Changes:
    #: In the order of writing: by their cause, and then the newest or the most contested first.
    tasks: list[TaskChange]
    #: By title, each tab that changes, or None if it goes.
    tabs: dict[str, Tab | None]
    #: The summary in the description, or None if that stays as it is.
    summary: str | None
    #: Finished tasks whose `meta` holds something of the user's where our results would go.
    blocked: list[int]
    #: The user's tabs that go by a column that is gone, as they must be.
    mended_views: Sequence[View] = ()


def plan_changes(desired: DesiredState, current: CurrentState) -> Changes:
    summary = project_summary(desired.agreement, current.pages_address, current.keeper)
    summary_differs = with_summary(current.description, summary) != current.description
    return Changes(
        tasks=task_changes(desired, current),
        tabs=outdated_tabs(current.views, _tabs(desired, current)),
        summary=summary if summary_differs else None,
        blocked=[task for task in desired.order if not has_room(current.tasks[task].meta)],
        mended_views=_mended_views(desired, current),
    )


def task_changes(desired: DesiredState, current: CurrentState) -> list[TaskChange]:
    without_results = sorted(task for task in current.tasks if task not in desired.results)
    changes = []
    for task_id in (*without_results, *desired.order):
        task = current.tasks[task_id]
        results = desired.results.get(task_id, {})
        columns = desired.columns.get(task_id, {}) if current.has_our_columns else None
        overlap = desired.overlaps.get(task_id) or current.corrected_overlaps.get(task_id)
        is_open = task_id in current.open_tasks or task_id in desired.overlaps
        if desired.withheld and not is_open:
            stored = stored_results(task.meta).items()
            results = {
                **{place: own for place, own in stored if place.control not in desired.controls},
                **results,
            }
            columns = None if columns is None else our_columns(task.data) | dict(columns)
        change = TaskChange(task_id, results, columns, _cause(task, results, current), overlap)
        # Figures that moved only because a model is missing for now would move back.
        is_short_of_a_model = desired.lacks_a_model and _loses_a_scheme(task, results)
        if change.is_needed(task) and not (change.cause is Cause.DRIFT and is_short_of_a_model):
            changes.append(change)

    def turn(change: TaskChange) -> tuple[Cause, float]:
        changed_at = current.tasks[change.task].updated_at.timestamp()
        return change.cause, -changed_at if change.cause is Cause.NEW_VOTES else 0

    return sorted(changes, key=turn)


def withdrawal(task: int, has_columns: bool, overlap: Overlap | None = None) -> TaskChange:
    """What takes all results off a task."""
    return TaskChange(task, results={}, columns={} if has_columns else None, overlap=overlap)


def withdrawals(
    tasks: Iterable[LiveTask], has_columns: bool, overlaps: Mapping[int, Overlap] | None = None
) -> list[TaskChange]:
    """For those of the tasks that show results, or whose overlap is among these."""
    by_id = sorted(tasks, key=lambda task: task.id)
    changes = (
        (task, withdrawal(task.id, has_columns, (overlaps or {}).get(task.id))) for task in by_id
    )
    return [change for task, change in changes if change.is_needed(task)]


def _tabs(desired: DesiredState, current: CurrentState) -> dict[str, Tab | None]:
    tabs: dict[str, Tab | None] = {}
    for title, tasks in desired.tabs.items():
        if tasks is None:
            tabs[title] = None
            continue
        if title == CONTESTED and desired.contention_column:
            tab = Tab.above_zero(desired.contention_column, tasks)
        else:
            tab = Tab.listing([current.tasks[task] for task in tasks])
        tabs[title] = replace(tab, sorted_by=desired.urgency_column, columns=desired.column_names)
    return tabs


def _mended_views(desired: DesiredState, current: CurrentState) -> list[View]:
    # While no task is finished, or a control is withheld, its columns are missing only for now.
    are_away = desired.withheld or (desired.contention_column and not desired.column_names)
    if are_away or not current.has_our_columns:
        return []
    return without_lost_columns(current.views, desired.column_names)


def _cause(task: LiveTask, results: Results, current: CurrentState) -> Cause:
    if not results:
        return Cause.WITHDRAWAL
    stored = stored_results(task.meta)
    has_same_votes = all(
        stored.get(name, {}).get("votes_digest") == own.get("votes_digest")
        for name, own in results.items()
    )
    if has_same_votes and task.id not in current.corrected_overlaps:
        return Cause.DRIFT
    return Cause.NEW_VOTES if task.updated_at.timestamp() > current.read_whole_at else Cause.BACKLOG


def _loses_a_scheme(task: LiveTask, results: Results) -> bool:
    stored = stored_results(task.meta)
    return any(
        stored[name]["soft"].keys() - own["soft"].keys()
        for name, own in results.items()
        if name in stored
    )


def read_current_state(
    studio: Studio, store: Store, snapshot: Snapshot, settings: Settings
) -> CurrentState:
    """`settings` are as the user has written them."""
    project = snapshot.project
    state = store.projects.find_same(project)
    return CurrentState(
        tasks=snapshot.tasks,
        views=read_views(studio, project.id, state.tab_ids if state else {}),
        description=project.description,
        has_our_columns=has_our_columns(settings, state),
        pages_address=pages_address(project.id, settings, state),
        read_whole_at=state.pulled_whole_at if state and state.pulled_whole_at else math.inf,
        corrected_overlaps=snapshot.corrected_overlaps,
        open_tasks=snapshot.open_tasks,
        keeper=as_keeper(store, snapshot, settings),
    )


def has_our_columns(settings: Settings, state: ProjectState | None) -> bool:
    return settings.columns or bool(state and state.wrote_columns)


def pages_address(project: int, settings: Settings, state: ProjectState | None) -> str | None:
    backend = settings.public_url or for_a_browser((state and state.backend_url) or "")
    return f"{backend.rstrip('/')}/projects/{project}/" if backend else None
