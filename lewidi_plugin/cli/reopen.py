"""`lewidi reopen`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId, Yes
from lewidi_plugin.cli.output import confirm, say, show
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.errors import InputError, LewidiError, counted


def reopen(
    project: ProjectId,
    missing_group: Annotated[
        str | None, Option(metavar="NAME", help="The tasks that lack this group's vote.")
    ] = None,
    top: Annotated[
        int | None, Option(min=1, metavar="N", help="The N where another vote would settle most.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Put finished tasks back in the label stream for one more vote."""
    from lewidi_plugin.findings.project_settings import sync_settings
    from lewidi_plugin.findings.snapshot import Snapshot
    from lewidi_plugin.project.reopen import needing_a_newcomer, reopen_tasks, tasks_to_reopen

    if not (missing_group or top):
        raise InputError("Say which tasks: --missing-group NAME, --top N, or both.")
    with studio_and_store() as (studio, store):
        settings = sync_settings(environment(), store, project)
        snapshot = Snapshot.read(studio, project, settings)
        tasks = tasks_to_reopen(snapshot, missing_group, top)
        if not tasks:
            text = "No such task is finished and has someone left to label it."
            show(text, {"project": project, "reopened": []}, as_json)
            return
        say(
            f"This reopens {counted(len(tasks), 'task')} for one more vote, from whoever has "
            "not labelled them and comes first. Their results are withdrawn until then. No "
            "annotation is lost."
        )
        if stuck := needing_a_newcomer(snapshot, tasks):
            say(f"Warning: {len(stuck):,} of them need someone who has not labelled here yet.")
        confirm(yes)
        reopened = reopen_tasks(studio, store, project, settings, tasks)
    text = f"Reopened {counted(len(reopened), 'task')}. They come up under “Label All Tasks”."
    show(text, {"project": project, "reopened": sorted(reopened)}, as_json)
    if failed := len(tasks) - len(reopened):
        raise LewidiError(f"Could not reopen {counted(failed, 'task')}. Run it again.")
