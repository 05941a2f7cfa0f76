"""`lewidi reopen`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Budget,
    Json,
    MissingGroup,
    PlanAdaptively,
    PlanSeed,
    ProjectId,
    Yes,
)
from lewidi_plugin.cli.output import confirm, say, show
from lewidi_plugin.cli.session import settings_to_write, studio_and_store
from lewidi_plugin.errors import InputError, LewidiError, counted

if TYPE_CHECKING:
    from lewidi_plugin.project.reopen import PlannedTasks
    from lewidi_plugin.study.snapshot import Snapshot


def reopen(
    project: ProjectId,
    missing_group: MissingGroup = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="The N where another vote would settle most.")
    ] = None,
    budget: Budget = None,
    adaptive: PlanAdaptively = None,
    control: Annotated[
        str | None, Option(metavar="NAME", help="The control to plan by, if there are several.")
    ] = None,
    seed: PlanSeed = 0,
    new: Annotated[
        bool, Option("--new", help="Make a new plan although the last one is not done.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.project.reopen import planned_tasks, reopen_tasks, tasks_to_reopen
    from lewidi_plugin.store.schedule import Job
    from lewidi_plugin.study.planning import PlanRequest
    from lewidi_plugin.study.snapshot import Snapshot

    if not (missing_group or top or budget or adaptive):
        raise InputError(
            "Say which tasks: --missing-group NAME, --top N, --budget N or --adaptive N."
        )
    request = PlanRequest(budget, missing_group, adaptive, seed) if budget or adaptive else None
    if request and top:
        raise InputError("--top makes no plan. Give it without --budget and --adaptive.")
    with studio_and_store() as (studio, store):
        own = settings_to_write(studio, store, studio.project(project))
        settings = own.settings
        chosen = settings.overridden(control=control and [control])
        plans_before = store.plans.count(project)
        snapshot = Snapshot.read(studio, store, project, chosen)
        plan = None
        if request:
            planned = planned_tasks(store, snapshot, request, new)
            _preview_plan(planned)
            tasks, plan = planned.finished, planned.new_plan
        else:
            tasks = tasks_to_reopen(snapshot, missing_group, top)
        if not tasks and not plan:
            text = "No such task is finished and has someone left to label it."
            show(text, {"project": project, "reopened": []}, as_json)
            return
        _preview_tasks(snapshot, tasks, missing_group)
        confirm(yes)
        own.adopt(store, project)
        with store.lock(Job.SYNC, project, wait=True):
            if request and store.plans.count(project) != plans_before:
                raise LewidiError(
                    "Another `lewidi reopen` has just made a plan, so this one made none. Run it "
                    "again to go on with that one."
                )
            reopened = reopen_tasks(studio, store, snapshot, settings, tasks, plan)
    text = f"Reopened {counted(len(reopened), 'task')}. They come up under “Label All Tasks”."
    show(text, {"project": project, "reopened": sorted(reopened)}, as_json)
    if failed := len(tasks) - len(reopened):
        raise LewidiError(f"Could not reopen {counted(failed, 'task')}. Run it again.")


def _preview_plan(planned: "PlannedTasks") -> None:
    from lewidi_plugin.outputs.terminal.plans import plan_preview, time_needed

    if planned.new_plan:
        for line in plan_preview(planned.new_plan, planned.seconds_a_vote).splitlines():
            say(line)
    elif planned.lacking:
        taken = f", and someone else took {planned.taken:,} of the tasks" if planned.taken else ""
        say(
            f"The last plan still lacks {counted(planned.lacking, 'vote')}{taken}. This goes on "
            f"with it, unless you add --new. {time_needed(planned.lacking, planned.seconds_a_vote)}"
        )


def _preview_tasks(snapshot: "Snapshot", tasks: list[int], group: str | None) -> None:
    from lewidi_plugin.project.reopen import needing_a_newcomer, open_to_others

    say(
        f"This reopens {counted(len(tasks), 'task')} for one more vote, from whoever has "
        "not labelled them and comes first. Their results are withdrawn until then. No "
        "annotation is lost."
    )
    if stuck := needing_a_newcomer(snapshot, tasks):
        say(f"Warning: {len(stuck):,} of them need someone who has not labelled here yet.")
    if group and (exposed := open_to_others(snapshot, tasks, group)):
        say(
            f"Label Studio Community cannot assign tasks, and others could take {len(exposed):,} "
            "of these. Ask them to pause until the group is done: under “Label All Tasks”, these "
            "come first. If someone else takes one, run this again."
        )
