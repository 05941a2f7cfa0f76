"""What a sync would write, found without writing anything."""

from dataclasses import dataclass
from typing import Any

from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.outputs.project_summary import project_summary
from lewidi_plugin.project.sync.apply import report_address
from lewidi_plugin.project.sync.desired_state import Wanted
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.description import with_summary
from lewidi_plugin.studio.tabs import outdated_tabs


@dataclass(frozen=True)
class Preview:
    #: Each task's id, results and columns. Empty results would be withdrawn.
    tasks: list[dict[str, Any]]
    #: The tabs that would change, with their tasks, or None for one that would go.
    tabs: dict[str, list[int] | None]
    #: None if it would stay as it is.
    summary: str | None


def preview(studio: Studio, store: Store, project: int, settings: Settings) -> Preview:
    snapshot, state = Snapshot.read(studio, project, settings), store.projects.find(project)
    analyses = snapshot.analyses(snapshot.pretrained_votes(store.vectors))
    wanted, description = Wanted(analyses, settings, state), snapshot.project.description
    summary = project_summary(analyses, 0, report_address(project, settings, state))
    return Preview(
        [
            {"id": n, "results": wanted.results.get(n, {}), "columns": wanted.columns.get(n, {})}
            for n in wanted.due({task.id: task for task in snapshot.tasks})
        ],
        outdated_tabs(studio.views(project), wanted.tabs()),
        None if with_summary(description, summary) == description else summary,
    )
