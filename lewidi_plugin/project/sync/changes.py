"""The difference between what a project shows and what it should. Nothing here reads or writes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from lewidi_plugin.outputs.project_summary import project_summary
from lewidi_plugin.outputs.task_results import TaskResult
from lewidi_plugin.project.sync.desired_state import DesiredState
from lewidi_plugin.studio.description import with_summary
from lewidi_plugin.studio.records import View
from lewidi_plugin.studio.tabs import outdated_tabs
from lewidi_plugin.studio.task_data import TaskColumns, our_columns, with_columns
from lewidi_plugin.studio.task_meta import has_room, needs_writing, with_results
from lewidi_plugin.studio.tasks import LiveTask


@dataclass(frozen=True)
class CurrentState:
    """A project as it was last read."""

    tasks: Mapping[int, LiveTask]
    views: Sequence[View] = ()
    description: str = ""
    #: Whether data fields with the names of our columns are ours. Otherwise they are the user's.
    has_our_columns: bool = False
    report_address: str | None = None


@dataclass(frozen=True, slots=True)
class TaskChange:
    task: int
    #: By control. Without any, the task's results are withdrawn.
    results: Mapping[str, TaskResult]
    #: None if the task's data is not ours to change.
    columns: TaskColumns | None

    def is_needed(self, task: LiveTask) -> bool:
        return needs_writing(task.meta, self.results) or self._columns_differ(task)

    def fields(self, task: LiveTask) -> dict[str, object]:
        """What to write, merged into this read of the task."""
        fields: dict[str, object] = {}
        if has_room(task.meta):
            fields["meta"] = with_results(task.meta, self.results)
        if self._columns_differ(task):
            fields["data"] = with_columns(task.data, self.columns or {})
        return fields

    def _columns_differ(self, task: LiveTask) -> bool:
        return self.columns is not None and our_columns(task.data) != self.columns


@dataclass(frozen=True)
class Changes:
    #: In the order of writing: first results that must go, then the most contested tasks.
    tasks: list[TaskChange]
    #: By title, each tab that changes: the tasks that it will list, or None if it goes.
    tabs: dict[str, list[int] | None]
    #: The summary in the description, or None if that stays as it is.
    summary: str | None
    #: Finished tasks whose `meta` holds something of the user's where our results would go.
    blocked: list[int]


def plan_changes(desired: DesiredState, current: CurrentState) -> Changes:
    summary = project_summary(desired.agreement, current.report_address)
    summary_differs = with_summary(current.description, summary) != current.description
    return Changes(
        tasks=task_changes(desired, current),
        tabs=outdated_tabs(current.views, desired.tabs),
        summary=summary if summary_differs else None,
        blocked=[task for task in desired.order if not has_room(current.tasks[task].meta)],
    )


def task_changes(desired: DesiredState, current: CurrentState) -> list[TaskChange]:
    without_results = sorted(task for task in current.tasks if task not in desired.results)
    changes = []
    for task in (*without_results, *desired.order):
        columns = desired.columns.get(task, {}) if current.has_our_columns else None
        change = TaskChange(task, desired.results.get(task, {}), columns)
        if change.is_needed(current.tasks[task]):
            changes.append(change)
    return changes


def withdrawals(tasks: Iterable[LiveTask], has_columns: bool) -> list[TaskChange]:
    """What takes all results off these tasks."""
    current = CurrentState({task.id: task for task in tasks}, has_our_columns=has_columns)
    return task_changes(DesiredState(), current)


def withdrawn_fields(task: LiveTask, has_columns: bool) -> dict[str, object]:
    """What to write so that this read of a task shows no results."""
    return TaskChange(task.id, results={}, columns={} if has_columns else None).fields(task)
