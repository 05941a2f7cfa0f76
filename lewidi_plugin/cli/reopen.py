"""The commands that look after a project: `reopen`, `doctor` and `disconnect`."""

from dataclasses import asdict, replace
from typing import Annotated

from typer import Argument, Exit, Option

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
    from lewidi_plugin.project import reopen as reopening

    if not (missing_group or top):
        raise InputError("Say which tasks: --missing-group NAME, --top N, or both.")
    with studio_and_store() as (studio, store):
        settings = sync_settings(environment(), store, project)
        snapshot = Snapshot.read(studio, project, settings)
        if tasks := reopening.tasks_to_reopen(snapshot, missing_group, top):
            say(
                f"This reopens {counted(len(tasks), 'task')} for one more vote, from whoever has "
                "not labelled them and comes first. Their results are withdrawn until then. No "
                "annotation is lost."
            )
            if stuck := reopening.needing_a_newcomer(snapshot, tasks):
                say(f"Warning: {stuck:,} of them need someone who has not labelled here yet.")
            confirm(yes)
        done = reopening.reopen(studio, store, project, settings, tasks) if tasks else []
    text = f"Reopened {counted(len(done), 'task')}. They come up under “Label All Tasks”."
    none = "No such task is finished and has someone left to label it."
    show(text if tasks else none, {"project": project, "reopened": sorted(done)}, as_json)
    if len(done) < len(tasks):
        raise LewidiError(
            f"Could not reopen {counted(len(tasks) - len(done), 'task')}. Run it again."
        )


def doctor(
    project: Annotated[
        int | None,
        Argument(min=1, max=2**63 - 1, metavar="[ID]", help="All connected, if not given."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check the whole chain, and say how to mend what is wrong."""
    from lewidi_plugin.project.doctor import check_up

    checks, heading = [], None
    for check in check_up(environment(), project):
        checks.append(check)
        if not as_json:
            above = f"\nProject {check.project}\n" if check.project != heading else ""
            show(f"{above}{check.status:<8}{check.name:<17}{check.message}", {}, False)
            heading = check.project
    ok = all(check.status != "failed" for check in checks)
    if as_json:
        show("", {"ok": ok, "checks": list(map(asdict, checks))}, True)
    raise Exit(0 if ok else 1)


def disconnect(
    project: ProjectId,
    predictions: Annotated[
        bool, Option("--predictions", help="Delete lewidi's predictions too.")
    ] = False,
    yes: Yes = False,
    as_json: Json = False,
) -> None:
    """Remove what lewidi wrote to a project. Annotations are not touched."""
    from lewidi_plugin.project import disconnect as disconnection
    from lewidi_plugin.settings import load_settings

    settings = load_settings(environment(), project)
    with studio_and_store() as (studio, store):
        found = disconnection.find_traces(studio, store, project, settings)
        traces = found if predictions else replace(found, predictions=[])
        counts = traces.counts()
        nouns = {"summaries": "summary line", "tasks": "task result"}
        what = ", ".join(counted(n, nouns.get(k, k[:-1])) for k, n in counts.items() if n)
        if what:
            say(f"This removes lewidi's {what} from project {project}, with any columns.")
            confirm(yes)
        disconnection.disconnect(studio, store, project, settings, traces)
    kept = len(found.predictions) - len(traces.predictions)
    rest = f" It keeps {counted(kept, 'prediction')}; --predictions deletes them." if kept else ""
    document = {"project": project, "removed": counts, "predictions_kept": kept}
    show(f"Project {project} is disconnected. Its overlap stays.{rest}", document, as_json)
