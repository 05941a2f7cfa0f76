"""Puts finished tasks back in the label stream for one more vote."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from lewidi_plugin.data.annotators import REST, excluded_people, group_members, model_accounts
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.project.sync.changes import TaskChange, has_our_columns, withdrawal
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.planning.planners import item_doubts
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.stats.planning.progress import seconds_a_vote
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import write_keeper
from lewidi_plugin.studio.tabs import drop_from_tabs, read_views
from lewidi_plugin.studio.tasks import Annotation, LiveTask
from lewidi_plugin.study.control import ControlStudy, Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.ownership import as_keeper
from lewidi_plugin.study.planning import PlanRequest, make_plan
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study


def tasks_to_reopen(snapshot: Snapshot, group: str | None, most: int | None) -> list[int]:
    """The finished tasks that lack the group's vote, or are in doubt; the most doubtful first.

    A task that nobody is left to label is not among them: the stream serves no one twice.
    """
    names = snapshot.names
    wanted = _voters(snapshot, group)
    doubts: dict[int, float] = {}
    study = Study(snapshot.answers, snapshot.settings)
    study.require_a_control()
    for votes in (control.counted for control in study.leading):
        for item, doubt in zip(votes.items, item_doubts(votes).tolist(), strict=True):
            doubts[int(item)] = max(doubt, doubts.get(int(item), doubt))

    takes_silence = study.leading[0].kind.has_regions

    def qualifies(task: LiveTask) -> bool:
        if not is_closed(snapshot, task) or wanted <= _authors(task.annotations, names):
            return False
        if not group:
            return doubts.get(task.id, 0) > 0
        submitted = [one for one in task.annotations if not one.was_cancelled]
        answered = [one for one in submitted if one.result or takes_silence]
        return wanted.isdisjoint(_authors(answered, names))

    found = sorted(task.id for task in snapshot.tasks.values() if qualifies(task))
    return sorted(found, key=lambda task: doubts.get(task, 1.0), reverse=True)[:most]


def is_closed(snapshot: Snapshot, task: LiveTask) -> bool:
    """Whether it has all the votes that it was to get."""
    return snapshot.corrected_overlaps.get(task.id, task).is_labeled


def tasks_left_for(snapshot: Snapshot, group: str | None) -> set[str]:
    """Those that someone of the group, or anyone, has neither labelled nor skipped."""
    names, voters = snapshot.names, _voters(snapshot, group)
    return {
        str(task.id)
        for task in snapshot.tasks.values()
        if not voters <= _authors(task.annotations, names)
    }


def plan_on(control: ControlStudy, request: PlanRequest, snapshot: Snapshot | None) -> Plan:
    """In a project, only tasks that someone is left to label are planned."""
    return make_plan(
        control, request, tasks_left_for(snapshot, request.group) if snapshot else None
    )


def open_to_others(snapshot: Snapshot, tasks: Collection[int], group: str) -> list[int]:
    """Those of the tasks that someone outside the group, who works in the project, could take."""
    names = snapshot.names
    authors = {task.id: _authors(task.annotations, names) for task in snapshot.tasks.values()}
    others = _voters(snapshot, None) - _voters(snapshot, group)
    others &= {author for own in authors.values() for author in own}
    return [task for task in tasks if not others <= authors[task]]


def _authors(annotations: Iterable[Annotation], names: Mapping[str, str]) -> set[str | None]:
    return {names.get(annotation.completed_by or "") for annotation in annotations}


def needing_a_newcomer(snapshot: Snapshot, tasks: Collection[int]) -> list[int]:
    """Those of the tasks that everyone who has worked in the project has already had."""
    authors = {
        task.id: {annotation.completed_by for annotation in task.annotations}
        for task in snapshot.tasks.values()
    }
    everyone = {author for own in authors.values() for author in own if author is not None}
    everyone -= snapshot.overlaps.adjudicators.keys()
    return [task for task in tasks if everyone <= authors[task]]


def reopen_tasks(
    studio: Studio,
    store: Store,
    planned_on: Snapshot,
    settings: Settings,
    tasks: Collection[int],
    plan: Plan | None = None,
) -> list[int]:
    """Returns those that it reopened. The caller holds the project's lock for syncing.

    Their results go in the same write, so that an open task never shows any.
    """
    project = planned_on.project.id
    snapshot, copy = pull(studio, store, studio.project(project), settings)
    if plan:
        # It is stored first, so that a run that is cut off goes on with the same plan.
        store.plans.add(project, plan)
    if plan and (keeper := as_keeper(store, snapshot, settings)):
        write_keeper(studio, project, keeper)
    state = store.projects.get(project)
    known = [copy.tasks[task] for task in tasks if task in copy.tasks]
    drop_from_tabs(studio, project, read_views(studio, project, state.tab_ids), known)
    has_columns = has_our_columns(settings, state)

    def reopening(task: LiveTask) -> TaskChange:
        # As it was planned, so that a task which has had its vote since is not opened for another.
        votes = len(planned_on.overlaps.voters(planned_on.tasks[task.id])) + 1
        return withdrawal(task.id, has_columns, snapshot.overlaps.for_votes(task, votes))

    writer = TaskWriter(studio, store, snapshot.project, copy, settings.quiet_seconds)
    return writer.write_all(map(reopening, known))


def _voters(snapshot: Snapshot, group: str | None) -> set[str]:
    """The accounts whose answers count as votes, of a group or of all."""
    names = snapshot.names
    voters = {names[str(user.id)] for user in snapshot.users}
    if group:
        voters &= _members(snapshot.settings, group, names)
    voters -= excluded_people(snapshot.settings, names) | model_accounts(snapshot.settings, names)
    return voters - {names[account] for account in snapshot.overlaps.adjudicators}


def _members(settings: Settings, group: str, names: Mapping[str, str]) -> set[str]:
    if not settings.groups or group not in (*settings.groups, REST):
        raise InputError(
            f"There is no group {group!r}. The settings have {listing(settings.groups)}; "
            "name its members under `groups` in lewidi.toml."
        )
    group_of = group_members(settings.groups, names)
    return {person for person in names.values() if group_of.get(person, REST) == group}


@dataclass(frozen=True)
class PlannedTasks:
    #: Planned tasks that are still open need no write.
    finished: list[int]
    seconds_a_vote: float | None
    #: None if it has no item, or if the last one goes on.
    new_plan: Plan | None = None
    #: Of the last plan: the votes that can still come, and the tasks that someone else took.
    lacking: int = 0
    taken: int = 0


def planned_tasks(
    store: Store, snapshot: Snapshot, request: PlanRequest, anew: bool
) -> PlannedTasks:
    """A plan that is not done goes on, as new draws in place of its items would bias it."""
    settings = snapshot.settings.overridden(adaptive=request.adaptive)
    name = snapshot.answers.the_one_chosen(settings.control, "--control")
    resources = Resources(history=History.of(store, snapshot))
    control = Study(snapshot.answers, settings, resources)[name]
    available = tasks_left_for(snapshot, request.group)
    seconds_per_vote = seconds_a_vote(control.counted, request.group)

    def finished(items: list[str]) -> list[int]:
        return [int(item) for item in items if is_closed(snapshot, snapshot.tasks[int(item)])]

    for last in control.plan_progress:
        lacking = [item for item in (*last.taken, *last.waiting) if item in available]
        if lacking and last.group == request.group and request.budget and not anew:
            taken = len(available.intersection(last.taken))
            return PlannedTasks(
                finished(lacking), seconds_per_vote, lacking=len(lacking), taken=taken
            )
    plan = make_plan(control, request, available)
    items = [item.id for item in plan.items]
    return PlannedTasks(finished(items), seconds_per_vote, new_plan=plan if items else None)
