"""Reads what a project shows now."""

import math

from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.project.sync.changes import CurrentState
from lewidi_plugin.settings import Settings, for_a_browser
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.studio.api.client import Studio


def read_current_state(
    studio: Studio, snapshot: Snapshot, state: ProjectState | None
) -> CurrentState:
    project = snapshot.project
    return CurrentState(
        tasks=snapshot.tasks,
        views=studio.views(project.id),
        description=project.description,
        has_our_columns=has_our_columns(snapshot.settings, state),
        pages_address=pages_address(project.id, snapshot.settings, state),
        read_whole_at=state.pulled_whole_at if state and state.pulled_whole_at else math.inf,
        raised_overlaps=snapshot.raised_overlaps,
    )


def has_our_columns(settings: Settings, state: ProjectState | None) -> bool:
    return settings.columns or bool(state and state.wrote_columns)


def pages_address(project: int, settings: Settings, state: ProjectState | None) -> str | None:
    backend = settings.public_url or for_a_browser((state and state.backend_url) or "")
    return f"{backend.rstrip('/')}/projects/{project}/" if backend else None
