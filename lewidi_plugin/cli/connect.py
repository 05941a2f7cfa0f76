"""`lewidi connect`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId, Yes
from lewidi_plugin.cli.output import ask, confirm, say, show
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.errors import counted


def connect(
    project: ProjectId,
    url: Annotated[
        str | None, Option(metavar="BACKEND", help="Where Label Studio reaches `lewidi serve`.")
    ] = None,
    overlap: Annotated[
        int | None, Option(min=1, max=1000, metavar="N", help="Have N people label each task.")
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Register the backend with a project, select its pre-labels and secure its webhook."""
    from lewidi_plugin.project import connect as connection
    from lewidi_plugin.project.sync.current_state import report_address
    from lewidi_plugin.settings import load_settings

    settings = load_settings(environment(), project)
    url = url or f"http://127.0.0.1:{environment().port}"
    with studio_and_store() as (studio, store):
        plan = connection.plan_connection(studio, project, url, overlap, settings)
        for warning in plan.warnings:
            say(f"Warning: {warning}")
        if plan.overlap:
            before = plan.project.maximum_annotations
            say(
                f"Changing the overlap from {before} to {plan.overlap} reopens "
                f"{counted(plan.reopens, 'finished task')}. No annotation is lost. "
                f"To undo it: lewidi connect {project} --url {url} --overlap {before}"
            )
            confirm(yes or not plan.reopens)
        if plan.replaces:
            say(plan.replaces)
        select = not plan.replaces or yes or ask("Show lewidi's pre-labels instead?")
        connection.connect(studio, store, environment(), plan, select)
        report = report_address(project, settings, store.projects.find(project))
    show(
        f"Connected project {project} ({plan.project.title}) to {url} for "
        f"{', '.join(plan.controls)}{'' if select else ', without showing its pre-labels'}."
        + (f"\nIts report is at {report}" if environment().basic_auth_pass else ""),
        {
            "project": project,
            "url": url,
            "controls": plan.controls,
            "selected": select,
            "overlap": plan.overlap or plan.project.maximum_annotations,
            "reopened": plan.reopens,
            "warnings": plan.warnings,
        },
        as_json,
    )
