"""`lewidi connect`."""

import sys
from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lewidi_plugin.cli.options import MAX_ID, MAX_OVERLAP, Json, Yes
from lewidi_plugin.cli.output import ask, confirm, say, show, warn
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.cli.source_options import named_groups
from lewidi_plugin.errors import InputError, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.project.connect import ConnectionPlan

_ROW_CLICK = (
    "Ask annotators to work only through “Label All Tasks”: a click on a row of the Data Manager "
    "shows them a colleague's answer."
)


def connect(
    project: Annotated[
        int | None,
        Argument(min=1, max=MAX_ID, metavar="[ID]", help="Without it, you are guided."),
    ] = None,
    url: Annotated[
        str | None, Option(metavar="BACKEND", help="Where Label Studio reaches `lewidi serve`.")
    ] = None,
    overlap: Annotated[
        int | None,
        Option(min=1, max=MAX_OVERLAP, metavar="N", help="Have N people label each task."),
    ] = None,
    group: Annotated[
        list[str] | None, Option(metavar="NAME=ANN1,ANN2", help="Save this group. Repeatable.")
    ] = None,
    adjudicator: Annotated[
        list[str] | None, Option(metavar="NAME", help="Save this adjudicator. Repeatable.")
    ] = None,
    columns: Annotated[
        bool | None,
        Option(
            "--columns/--no-columns", help="Show results in the Data Manager, to every account."
        ),
    ] = None,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Connect a project to the backend. Without an ID, it guides you."""
    from lewidi_plugin.cli.guide import ConnectOptions, Guide
    from lewidi_plugin.findings.project_settings import check_settings_file, read_settings
    from lewidi_plugin.project.connect import connect_project, plan_connection
    from lewidi_plugin.project.saved_settings import save_project_settings
    from lewidi_plugin.project.sync.current_state import pages_address

    if project is None and not sys.stdin.isatty():
        raise InputError("Give the project's ID. Without it, run this on a terminal to be guided.")
    url = url or environment().local_backend_url
    choices = ConnectOptions(overlap, named_groups(group) or None, adjudicator or None, columns)
    with studio_and_store() as (studio, store):
        if project is None:
            guide = Guide(studio, environment(), url)
            project = guide.choose_project()
            choices = guide.complete(project, choices, keep_the_rest=yes)
        settings = read_settings(environment(), project, **choices.settings)
        saved = read_settings(environment(), project)
        if choices.settings:
            # A new file here would hide the one that the project is synced with.
            check_settings_file(environment(), store.projects.find(project))
        plan = plan_connection(studio, project, url, choices.overlap, settings)
        if group:
            _agree_to_dropping("--group", saved.groups, settings.groups, yes)
        if adjudicator:
            _agree_to_dropping("--adjudicator", saved.adjudicators, settings.adjudicators, yes)
        select = _agree_to(plan, yes)
        if choices.settings:
            say(f"Saved to {save_project_settings(environment(), project, choices.settings)}.")
        connect_project(studio, store, environment(), plan, select)
        pages = pages_address(project, settings, store.projects.find(project))

    say(_ROW_CLICK)
    if not settings.columns and choices.columns is None:
        say("The Data Manager shows no task's result unless you connect with --columns.")
    controls = ", ".join(plan.controls)
    text = f"Connected project {project} ({plan.project.title}) to {url} for {controls}"
    text += "." if select else ", without showing its pre-labels."
    if environment().basic_auth_pass:
        text += f"\nIts pages are at {pages}"
    else:
        text += f"\nOnce `serve` and `connect` run with BASIC_AUTH_PASS, its pages are at {pages}"
    document = {
        "project": project,
        "url": url,
        "controls": plan.controls,
        "selected": select,
        "overlap": plan.new_overlap or plan.project.maximum_annotations,
        "reopened": plan.reopens,
        "warnings": plan.warnings,
        "pages": pages,
    }
    show(text, document, as_json)


def _agree_to_dropping(flag: str, saved: Iterable[str], given: Container[str], yes: bool) -> None:
    if dropped := [name for name in saved if name not in given]:
        say(f"{flag} replaces what is saved, and drops {listing(dropped)}. Name all to keep them.")
        confirm(yes)


def _agree_to(plan: "ConnectionPlan", yes: bool) -> bool:
    """Says what will change, and asks. Returns whether our pre-labels are to be shown."""
    warn(plan.warnings)
    if plan.new_overlap:
        before = plan.project.maximum_annotations
        say(
            f"Changing the overlap from {before} to {plan.new_overlap} reopens "
            f"{counted(plan.reopens, 'finished task')}. No annotation is lost. "
            f"To undo it: lewidi connect {plan.project.id} --url {plan.url} --overlap {before}"
        )
        confirm(yes or not plan.reopens)
    if not plan.replaces:
        return True
    say(plan.replaces)
    return yes or ask("Show lewidi's pre-labels instead?")
