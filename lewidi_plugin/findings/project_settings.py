"""The settings that a command or job works with."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor
from lewidi_plugin.settings import Environment, Settings, load_settings, settings_file

if TYPE_CHECKING:
    from lewidi_plugin.store.projects import ProjectState
    from lewidi_plugin.store.store import Store


def read_settings(
    environment: Environment, project: int | None = None, **options: object
) -> Settings:
    """The file's settings, with the options that are not None in their place."""
    settings = load_settings(environment, project)
    if options:
        settings = settings.overridden(**options)
    check_predictor(settings.predictor)
    return settings


def check_settings_file(environment: Environment, state: ProjectState | None) -> None:
    """Refuse to go on without the settings file of the last sync, which would undo the groups."""
    if state is None or state.settings_file is None or settings_file(environment) is not None:
        return
    if Path(state.settings_file).exists():
        raise InputError(
            f"Project {state.id} was last synced with {state.settings_file}, and there is no "
            "lewidi.toml here. Set LEWIDI_CONFIG to that file."
        )


def sync_settings(environment: Environment, store: Store, project: int) -> Settings:
    """For a command that writes to the project. The store keeps which file they came from."""
    state = store.projects.get(project)
    check_settings_file(environment, state)
    path = settings_file(environment)
    current = str(path.absolute()) if path else None
    if current != state.settings_file:
        store.projects.update(project, settings_file=current)
    return read_settings(environment, project)
