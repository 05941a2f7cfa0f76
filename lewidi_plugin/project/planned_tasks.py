"""The tasks that a plan needs reopened: those of a new one, or what is left of the last."""

from dataclasses import dataclass

from lewidi_plugin.project.reopen import is_closed, tasks_left_for
from lewidi_plugin.stats.planning.plans import Plan
from lewidi_plugin.stats.planning.progress import seconds_a_vote
from lewidi_plugin.store.store import Store
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.history import History
from lewidi_plugin.study.planning import PlanRequest, make_plan
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study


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
