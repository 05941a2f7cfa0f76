"""`lewidi sync`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.session import TakeOver, environment, settings_to_write, studio_and_store
from lewidi_plugin.errors import InputError, counted


def sync(
    project: ProjectId,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what it would write.")] = False,
    take_over: TakeOver = False,
    as_json: Json = False,
) -> None:
    if dry_run and take_over:
        raise InputError("--dry-run changes nothing, so it takes nothing over. Give one of them.")
    if dry_run:
        _preview(project, as_json)
    else:
        _sync(project, take_over, as_json)


def _sync(project: int, take_over: bool, as_json: bool) -> None:
    from lewidi_plugin.project.failures import recording_sync_failure
    from lewidi_plugin.project.sync.rounds import sync_to_end
    from lewidi_plugin.study import ownership

    with studio_and_store() as (studio, store):
        with recording_sync_failure(store, project):
            as_read = studio.project(project)
        own = settings_to_write(studio, store, as_read, take_over)
        if take_over:
            ownership.claim(studio, store, as_read, own.settings)
        own.adopt(store, project)
        result = sync_to_end(studio, store, project, own.settings)
    if result is None:
        text = f"A sync of project {project} is already running."
        show(text, {"project": project, "already_running": True}, as_json)
        return
    last = result.rounds[-1]
    written = sum(one.applied.written for one in result.rounds)
    unwritten = last.applied.pending + last.applied.waiting + last.applied.refused
    progress = f"{last.finished:,} of {counted(last.tasks, 'task')} finished, {written:,} written"
    if unwritten:
        progress += f", {unwritten:,} left for the next sync"
    document = {
        "project": project,
        "already_running": False,
        "tasks": last.tasks,
        "finished": last.finished,
        "pulled": sum(one.pulled for one in result.rounds),
        "written": written,
        "unwritten": unwritten,
        "trained": sorted(result.trained),
        "summary": last.applied.summary,
        "withheld": last.withheld,
    }
    for line in (*last.withheld.values(), *last.notes):
        say(line)
    show(f"Project {project}: {progress}. {last.applied.summary}", document, as_json)


def _preview(project: int, as_json: bool) -> None:
    from lewidi_plugin.project.sync.dry_run import changes_document, changes_text, preview_sync
    from lewidi_plugin.study.project_settings import project_settings

    with studio_and_store() as (studio, store):
        settings = project_settings(environment(), store, project).settings
        changes = preview_sync(studio, store, project, settings)
    show(changes_text(project, changes), changes_document(project, changes), as_json)
