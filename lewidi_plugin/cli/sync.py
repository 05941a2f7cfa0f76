"""`lewidi sync`."""

from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import Json, ProjectId
from lewidi_plugin.cli.output import show
from lewidi_plugin.cli.session import environment, studio_and_store
from lewidi_plugin.errors import counted


def sync(
    project: ProjectId,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what it would write.")] = False,
    as_json: Json = False,
) -> None:
    """Bring a project up to date once, without `lewidi serve`."""
    if dry_run:
        _preview(project, as_json)
    else:
        _sync(project, as_json)


def _sync(project: int, as_json: bool) -> None:
    from lewidi_plugin.findings.project_settings import sync_settings
    from lewidi_plugin.project.sync.rounds import sync_to_end

    with studio_and_store() as (studio, store):
        result = sync_to_end(studio, store, project, sync_settings(environment(), store, project))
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
    }
    show(f"Project {project}: {progress}. {last.applied.summary}", document, as_json)


def _preview(project: int, as_json: bool) -> None:
    from lewidi_plugin.findings.project_settings import check_settings_file, read_settings
    from lewidi_plugin.project.sync.dry_run import changes_document, changes_text, preview_sync

    with studio_and_store() as (studio, store):
        check_settings_file(environment(), store.projects.find(project))
        changes = preview_sync(studio, store, project, read_settings(environment(), project))
    show(changes_text(project, changes), changes_document(project, changes), as_json)
