"""`lewidi connect`."""

import sys
from collections.abc import Container, Iterable
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from lewidi_plugin.cli.options import MAX_ID, MAX_OVERLAP, Json, Yes
from lewidi_plugin.cli.output import ask, confirm, say, show, warn
from lewidi_plugin.cli.session import TakeOver, environment, settings_to_write, studio_and_store
from lewidi_plugin.errors import InputError, counted, listing

if TYPE_CHECKING:
    from lewidi_plugin.cli.guide import ConnectOptions
    from lewidi_plugin.project.connect import ConnectionPlan
    from lewidi_plugin.settings import Settings

_ROW_CLICK = (
    "Ask annotators to work only through “Label All Tasks”: a click on a row of the Data Manager "
    "shows them a colleague's answer."
)
_BALANCED_LABELS = (
    "Balanced labels show on the pages and in lewidi's files. Label Studio gets them only if you "
    "connect with --write-balanced, as they show every account who is in a small group."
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
    earlier_rulings: Annotated[
        bool,
        Option(
            "--earlier-rulings",
            help="What a new adjudicator has annotated so far is no vote either.",
        ),
    ] = False,
    columns: Annotated[
        bool | None,
        Option(
            "--columns/--no-columns", help="Show results in the Data Manager, to every account."
        ),
    ] = None,
    write_balanced: Annotated[
        bool | None,
        Option(
            "--write-balanced/--no-write-balanced",
            help="Write balanced labels there, which show every account who is in a small group.",
        ),
    ] = None,
    overruled_tab: Annotated[
        bool | None,
        Option(
            "--overruled-tab/--no-overruled-tab",
            help="Add a tab of the tasks where a group is outvoted. It shows the same.",
        ),
    ] = None,
    take_over: TakeOver = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    from lewidi_plugin.cli.guide import ConnectOptions, Guide
    from lewidi_plugin.project.connect import connect_project, plan_connection
    from lewidi_plugin.project.saved_settings import saving_project_settings
    from lewidi_plugin.project.sync.changes import pages_address
    from lewidi_plugin.settings import GROUP_OPTION, SETTINGS_FILE
    from lewidi_plugin.store.schedule import Job
    from lewidi_plugin.study import ownership
    from lewidi_plugin.study.project_settings import ProjectSettings

    if project is None and not sys.stdin.isatty():
        raise InputError("Give the project's ID. Without it, run this on a terminal to be guided.")
    url = url or environment().local_backend_url
    choices = ConnectOptions(
        overlap=overlap,
        groups=GROUP_OPTION.groups(group) if group else None,
        adjudicators=adjudicator or None,
        columns=columns,
        write_balanced=write_balanced,
        overruled_tab=overruled_tab,
    )
    with studio_and_store() as (studio, store):
        guide = Guide(studio, store, environment(), url)
        is_guided = project is None
        project = project or guide.choose_project()
        saved = settings_to_write(studio, store, studio.project(project), take_over)
        if group and saved.settings.group_by:
            raise InputError("`group_by` makes this project's groups. Remove it, or omit --group.")
        if is_guided:
            choices = guide.complete(project, saved.settings, choices, keep_the_rest=yes)
        may_ask = sys.stdin.isatty() and not yes
        choices = guide.with_earlier_votes(
            project, saved.settings, choices, earlier_rulings, may_ask
        )
        if may_ask:
            choices = guide.with_balanced_labels(saved.settings, choices)
        settings = saved.settings.overridden(**choices.settings)
        plan = plan_connection(studio, store, project, url, choices.overlap, settings)
        if group:
            _agree_to_dropping("--group", saved.settings.groups, settings.groups, yes)
        if adjudicator:
            _agree_to_dropping(
                "--adjudicator", saved.settings.adjudicators, settings.adjudicators, yes
            )
        select = _agree_to(plan, yes)

        file = saved.file or (SETTINGS_FILE if choices.settings else None)
        # The backend syncs as soon as Label Studio calls it, which must wait for the settings.
        with store.lock(Job.SYNC, project, wait=True):
            with saving_project_settings(file, project, choices.settings):
                connect_project(studio, store, environment(), plan, select)
            ProjectSettings(settings, file).adopt(store, project)
            ownership.claim(studio, store, plan.project, settings)
        pages = pages_address(project, settings, store.projects.find(project))

    if file and choices.settings:
        say(f"Saved to {file.absolute()}.")
    _give_hints(settings, choices)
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


def _give_hints(settings: "Settings", choices: "ConnectOptions") -> None:
    say(_ROW_CLICK)
    if not settings.columns and choices.columns is None:
        say("The Data Manager shows no task's result unless you connect with --columns.")
    if settings.groups and settings.write_balanced is None:
        say(_BALANCED_LABELS)


def _agree_to_dropping(flag: str, saved: Iterable[str], given: Container[str], yes: bool) -> None:
    if dropped := [name for name in saved if name not in given]:
        say(f"{flag} replaces what is saved, and drops {listing(dropped)}. Name all to keep them.")
        confirm(yes)


def _agree_to(plan: "ConnectionPlan", yes: bool) -> bool:
    """Says what will change, and asks. Returns whether our pre-labels are to be shown."""
    warn(plan.warnings)
    if plan.new_overlap:
        before = plan.project.maximum_annotations
        reopens = f"reopens {counted(plan.reopens, 'finished task')}. No annotation is lost."
        say(
            f"Changing the overlap from {before} to {plan.new_overlap} {reopens} To undo it: "
            f"lewidi connect {plan.project.id} --url {plan.url} --overlap {before}"
            if before != plan.new_overlap
            else f"Giving every task the overlap of {before} {reopens}"
        )
        confirm(yes or not plan.reopens)
    if not plan.replaces:
        return True
    say(plan.replaces)
    return yes or ask("Show lewidi's pre-labels instead?")
