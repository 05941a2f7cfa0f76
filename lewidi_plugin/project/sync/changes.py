"""The difference between what a project shows and what it should. Nothing here reads or writes."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum, auto

from lewidi_plugin.outputs.project_summary import project_summary
from lewidi_plugin.outputs.task_results import TaskResult
from lewidi_plugin.project.sync.desired_state import DesiredState
from lewidi_plugin.stats.aggregation.schemes import MAJORITY_SCHEME
from lewidi_plugin.studio.description import with_summary
from lewidi_plugin.studio.records import View
from lewidi_plugin.studio.tabs import CONTESTED, Tab, outdated_tabs
from lewidi_plugin.studio.task_data import TaskColumns, our_columns, with_columns
from lewidi_plugin.studio.task_meta import has_room, needs_writing, stored_results, with_results
from lewidi_plugin.studio.tasks import LiveTask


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
    #: By task, the overlap that it needs because a ruling has taken the place of a vote.
    raised_overlaps: Mapping[int, int] = field(default_factory=dict)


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
    results: Mapping[str, TaskResult]
    #: None if the task's data is not ours to change.
    columns: TaskColumns | None
    cause: Cause = Cause.WITHDRAWAL
    #: A higher one than it has, which keeps it open.
    overlap: int | None = None

    def is_needed(self, task: LiveTask) -> bool:
        return (
            needs_writing(task.meta, self.results)
            or self._columns_differ(task)
            or self.overlap not in (None, task.overlap)
        )

    def fields(self, task: LiveTask) -> dict[str, object]:
        """What to write, merged into this read of the task."""
        fields: dict[str, object] = {}
        if has_room(task.meta):
            fields["meta"] = with_results(task.meta, self.results)
        if self._columns_differ(task):
            fields["data"] = with_columns(task.data, self.columns or {})
        if self.overlap is not None:
            fields.update(overlap=self.overlap, is_labeled=False)
        return fields

    def _columns_differ(self, task: LiveTask) -> bool:
        return self.columns is not None and our_columns(task.data) != self.columns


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


def plan_changes(desired: DesiredState, current: CurrentState) -> Changes:
    summary = project_summary(desired.agreement, current.pages_address)
    summary_differs = with_summary(current.description, summary) != current.description
    return Changes(
        tasks=task_changes(desired, current),
        tabs=outdated_tabs(current.views, _tabs(desired, current)),
        summary=summary if summary_differs else None,
        blocked=[task for task in desired.order if not has_room(current.tasks[task].meta)],
    )


def task_changes(desired: DesiredState, current: CurrentState) -> list[TaskChange]:
    without_results = sorted(task for task in current.tasks if task not in desired.results)
    with_lost_label = _tasks_with_a_lost_label(desired, current)
    changes = []
    for task_id in (*without_results, *desired.order):
        task = current.tasks[task_id]
        results = desired.results.get(task_id, {})
        columns = desired.columns.get(task_id, {}) if current.has_our_columns else None
        cause = _cause(task, results, current)
        overlap = current.raised_overlaps.get(task_id) or desired.overlaps.get(task_id)
        change = TaskChange(task_id, results, columns, cause, overlap)
        if not change.is_needed(task) or task_id in with_lost_label:
            continue
        # Figures that moved only because votes or a model are missing for now would move back.
        is_short_of_a_model = desired.lacks_a_model and _loses_a_scheme(task, results)
        if change.cause is Cause.DRIFT and (with_lost_label or is_short_of_a_model):
            continue
        changes.append(change)

    def turn(change: TaskChange) -> tuple[Cause, float]:
        changed_at = current.tasks[change.task].updated_at.timestamp()
        return change.cause, -changed_at if change.cause is Cause.NEW_VOTES else 0

    return sorted(changes, key=turn)


def withdrawals(
    tasks: Iterable[LiveTask], has_columns: bool, raised_overlaps: Mapping[int, int] | None = None
) -> list[TaskChange]:
    """What takes all results off these tasks, and keeps them open."""
    current = CurrentState(
        {task.id: task for task in tasks},
        has_our_columns=has_columns,
        raised_overlaps=raised_overlaps or {},
    )
    return task_changes(DesiredState(), current)


def withdrawn_fields(task: LiveTask, has_columns: bool) -> dict[str, object]:
    """What to write so that this read of a task shows no results."""
    return TaskChange(task.id, results={}, columns={} if has_columns else None).fields(task)


def _tabs(desired: DesiredState, current: CurrentState) -> dict[str, Tab | None]:
    column = desired.contention_column
    tabs: dict[str, Tab | None] = {}
    for title, tasks in desired.tabs.items():
        if tasks is None:
            tabs[title] = None
        elif title == CONTESTED and column:
            tabs[title] = Tab.above_zero(column, tasks)
        else:
            tabs[title] = Tab.listing([current.tasks[task] for task in tasks], sorted_by=column)
    return tabs


def _cause(task: LiveTask, results: Mapping[str, TaskResult], current: CurrentState) -> Cause:
    if not results:
        return Cause.WITHDRAWAL
    stored = stored_results(task.meta)
    if all(
        stored.get(name, {}).get("votes_digest") == own["votes_digest"]
        for name, own in results.items()
    ):
        return Cause.DRIFT
    return Cause.NEW_VOTES if task.updated_at.timestamp() > current.read_whole_at else Cause.BACKLOG


def _loses_a_scheme(task: LiveTask, results: Mapping[str, TaskResult]) -> bool:
    stored = stored_results(task.meta)
    return any(
        stored[name]["soft"].keys() - own["soft"].keys()
        for name, own in results.items()
        if name in stored
    )


def _labels_in(soft: object) -> set[str]:
    """Of a choice's soft label, or of a list of stretches."""
    if isinstance(soft, list):
        stretches = (one.get("labels") for one in soft if isinstance(one, dict))
        return {label for labels in stretches for label in _labels_in(labels)}
    return set(soft) if isinstance(soft, dict) else set()


def _tasks_with_a_lost_label(desired: DesiredState, current: CurrentState) -> set[int]:
    """Those whose results counted a vote that is now left out, as its label was renamed."""
    tasks = set()
    for control, left_out in desired.unknown_labels.items():
        for task in left_out.tasks:
            soft = stored_results(current.tasks[task].meta).get(control, {}).get("soft", {})
            shares = soft.get(MAJORITY_SCHEME)
            if _labels_in(shares) - left_out.known:
                tasks.add(task)
    return tasks
