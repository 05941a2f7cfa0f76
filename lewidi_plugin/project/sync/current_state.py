"""Reads what a project shows now."""

import math

from lewidi_plugin.project.sync.changes import CurrentState
from lewidi_plugin.settings import Settings, for_a_browser
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.studio.tabs import read_views
from lewidi_plugin.study.ownership import as_keeper
from lewidi_plugin.study.snapshot import Snapshot


def read_current_state(
    studio: Studio, store: Store, snapshot: Snapshot, settings: Settings
) -> CurrentState:
    """`settings` are as the user has written them."""
    project = snapshot.project
    state = store.projects.find_same(project)
    return CurrentState(
        tasks=snapshot.tasks,
        views=read_views(studio, project.id, state.tab_ids if state else {}),
        description=project.description,
        has_our_columns=has_our_columns(settings, state),
        pages_address=pages_address(project.id, settings, state),
        read_whole_at=state.pulled_whole_at if state and state.pulled_whole_at else math.inf,
        corrected_overlaps=snapshot.corrected_overlaps,
        open_tasks=snapshot.open_tasks,
        keeper=as_keeper(store, snapshot, settings),
    )


def has_our_columns(settings: Settings, state: ProjectState | None) -> bool:
    return settings.columns or bool(state and state.wrote_columns)


def pages_address(project: int, settings: Settings, state: ProjectState | None) -> str | None:
    backend = settings.public_url or for_a_browser((state and state.backend_url) or "")
    return f"{backend.rstrip('/')}/projects/{project}/" if backend else None
