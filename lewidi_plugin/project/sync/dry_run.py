"""What a sync would write, found without writing anything."""

from dataclasses import replace

from lewidi_plugin.errors import InputError, counted
from lewidi_plugin.kinds import all_kinds
from lewidi_plugin.logs import log
from lewidi_plugin.project.sync.changes import Changes, TaskChange, plan_changes, read_current_state
from lewidi_plugin.project.sync.desired_state import desired_state
from lewidi_plugin.project.sync.notes import log_withheld, sync_notes
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import Keeper
from lewidi_plugin.study.history import History
from lewidi_plugin.study.ownership import refuse_to_misread, refuse_to_overwrite
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study

MAX_PREVIEWED_TASKS = 10


def preview_sync(studio: Studio, store: Store, project: int, settings: Settings) -> Changes:
    snapshot = Snapshot.read(studio, store, project, settings)
    refuse_to_misread(store, snapshot.project, settings)
    study = Study.for_jobs(snapshot, store.vectors, History.for_results(store, snapshot))
    desired = desired_state(study, snapshot.adaptive_overlaps)
    log_withheld(project, [*study.withheld.values(), *sync_notes(snapshot, settings)])
    current = read_current_state(studio, store, snapshot, settings)
    try:
        refuse_to_overwrite(studio, store, snapshot.project, settings)
    except InputError as error:
        log.warning("A sync from here would be refused. %s", error)
        current = replace(current, keeper=Keeper.named_in(current.description))
    return plan_changes(desired, current)


def changes_document(project: int, changes: Changes) -> dict[str, object]:
    tasks = [
        {
            "id": change.task,
            "results": {place.control: own for place, own in change.results.items()},
            "columns": change.columns or {},
            "overlap": change.overlap and change.overlap.places,
        }
        for change in changes.tasks
    ]
    return {
        "project": project,
        "dry_run": True,
        "tasks": tasks,
        "tabs": {title: tab and tab.tasks for title, tab in changes.tabs.items()},
        "summary": changes.summary,
    }


def changes_text(project: int, changes: Changes) -> str:
    lines = [f"A sync of project {project} would write {counted(len(changes.tasks), 'task')}."]
    lines += [f"  {_described(change)}" for change in changes.tasks[:MAX_PREVIEWED_TASKS]]
    if len(changes.tasks) > MAX_PREVIEWED_TASKS:
        lines.append("  --json shows all.")
    for title, tab in changes.tabs.items():
        if tab is None:
            lines.append(f"The tab {title} is removed.")
        else:
            lines.append(f"The tab {title} lists {counted(len(tab.tasks), 'task')}.")
    if changes.summary:
        lines.append(f"The summary becomes: {changes.summary}")
    return "\n".join(lines)


def _described(change: TaskChange) -> str:
    if change.overlap and not change.overlap.is_labeled:
        places = change.overlap.places
        return f"Task {change.task}: overlap raised to {places}, as it needs another vote"
    tabulation_of = {kind.key: kind.tabulation for kind in all_kinds()}
    labels = [
        f"{control}: {tabulation_of[section].in_words(result)}"
        for (section, control), result in change.results.items()
        if section in tabulation_of
    ]
    columns = ", with columns" if change.columns else ""
    return f"Task {change.task}: {'; '.join(labels) or 'results withdrawn'}{columns}"
