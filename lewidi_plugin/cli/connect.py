"""`lewidi connect`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId, Yes
from lewidi_plugin.cli.output import ask, confirm, say, show, warn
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
    from lewidi_plugin.findings.project_settings import read_settings
    from lewidi_plugin.project.connect import connect_project, plan_connection
    from lewidi_plugin.project.sync.current_state import report_address

    settings = read_settings(environment(), project)
    url = url or environment().local_backend_url
    with studio_and_store() as (studio, store):
        plan = plan_connection(studio, project, url, overlap, settings)
        warn(plan.warnings)
        before = plan.project.maximum_annotations
        if plan.new_overlap:
            say(
                f"Changing the overlap from {before} to {plan.new_overlap} reopens "
                f"{counted(plan.reopens, 'finished task')}. No annotation is lost. "
                f"To undo it: lewidi connect {project} --url {url} --overlap {before}"
            )
            confirm(yes or not plan.reopens)
        select = True
        if plan.replaces:
            say(plan.replaces)
            select = yes or ask("Show lewidi's pre-labels instead?")
        connect_project(studio, store, environment(), plan, select)
        report = report_address(project, settings, store.projects.find(project))

    controls = ", ".join(plan.controls)
    text = f"Connected project {project} ({plan.project.title}) to {url} for {controls}"
    text += "." if select else ", without showing its pre-labels."
    if environment().basic_auth_pass:
        text += f"\nIts report is at {report}"
    document = {
        "project": project,
        "url": url,
        "controls": plan.controls,
        "selected": select,
        "overlap": plan.new_overlap or before,
        "reopened": plan.reopens,
        "warnings": plan.warnings,
    }
    show(text, document, as_json)
