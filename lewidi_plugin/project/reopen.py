"""Puts finished tasks back in the label stream for one more vote."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy import special

from lewidi_plugin.data.annotators import REST, find_person, group_members
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.project.sync.desired_state import Wanted
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.sync.task_writer import TaskWriter
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.annotations import user_names
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.records import LiveTask
from lewidi_plugin.studio.tabs import drop_from_tabs


def tasks_to_reopen(snapshot: Snapshot, group: str | None, most: int | None) -> list[int]:
    """The finished tasks that lack the group's vote, or are in doubt; the most doubtful first.

    A task that nobody is left to label is not among them: the stream serves no one twice.
    """
    people = user_names(snapshot.users)
    wanted = _members(snapshot.settings, group, people) if group else set(people.values())
    wanted -= {find_person(name, people, "The exclusion") for name in snapshot.settings.exclude}
    doubt: dict[int, tuple[float, float]] = {}
    for votes in snapshot.votes.values():
        for item, own in zip(votes.items, _doubt(votes), strict=True):
            doubt[int(item)] = max(own, doubt.get(int(item), own))

    def qualifies(task: LiveTask) -> bool:
        authors = [(people.get(a.completed_by or ""), a) for a in task.annotations]
        voters = {name for name, a in authors if a.result and not a.was_cancelled}
        needed = not voters & wanted if group else doubt.get(task.id, (0,))[0] > 0
        return task.is_labeled and needed and bool(wanted - {name for name, _ in authors})

    found = sorted(task.id for task in snapshot.tasks if qualifies(task))
    return sorted(found, key=lambda task: doubt.get(task, (1, 0)), reverse=True)[:most]


def needing_a_newcomer(snapshot: Snapshot, tasks: Collection[int]) -> int:
    """How many of the tasks everyone who has worked in the project has already had."""
    had = {task.id: {a.completed_by for a in task.annotations} for task in snapshot.tasks}
    team = set().union(*had.values()) - {None}
    return sum(team <= had[task] for task in tasks)


def reopen(
    studio: Studio, store: Store, project: int, settings: Settings, tasks: Collection[int]
) -> list[int]:
    """Their results go in the same write, so that an open task never shows any."""
    with store.lock(Job.SYNC, project, wait=True):
        snapshot, copy = pull(studio, store, project, settings)
        nothing = Wanted([], settings, store.projects.get(project))

        def changes(task: LiveTask) -> dict[str, object]:
            overlap = task.completions(snapshot.project.skips_count) + 1
            return nothing.changes(task) | {"overlap": overlap, "is_labeled": False}

        drop_from_tabs(studio, project, set(tasks))
        writer = TaskWriter(studio, store, snapshot.project, copy, settings.quiet_seconds)
        return writer.write_all((task for task in tasks if task in copy.tasks), changes)


def _members(settings: Settings, group: str, people: dict[str, str]) -> set[str]:
    if not settings.groups or group not in (*settings.groups, REST):
        raise InputError(
            f"There is no group {group!r}. The settings have {listing(settings.groups)}; "
            "name its members under `groups` in lewidi.toml."
        )
    membership = group_members(settings.groups, people)
    return {person for person in people.values() if membership.get(person, REST) == group}


def _doubt(votes: Votes) -> Sequence[tuple[float, float]]:
    """The chance that the runner-up would lead among many more voters, under a flat prior, or 0
    if several votes all agree. Of two equal chances, one more vote moves that of fewer votes more.
    """
    sizes = votes.counts.sum(axis=1, keepdims=True)
    if votes.label_set.is_multiple:
        ticks = votes.counts @ votes.label_set.outcomes
        first, second = np.maximum(ticks, sizes - ticks), np.minimum(ticks, sizes - ticks)
    else:
        ordered = np.sort(np.pad(votes.counts, ((0, 0), (2, 0))), axis=1)
        first, second = ordered[:, -1:], ordered[:, -2:-1]
    chances = special.betainc(first + 1, second + 1, 0.5) * ((second > 0) | (sizes == 1))
    return list(zip(chances.max(axis=1, initial=0).round(9).tolist(), -sizes.ravel(), strict=True))
