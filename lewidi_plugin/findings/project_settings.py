"""A project's settings, for commands that write to it."""

from pathlib import Path

from lewidi_plugin.errors import InputError
from lewidi_plugin.settings import Environment, Settings, load_settings, settings_file
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store


def check_settings_file(environment: Environment, state: ProjectState | None) -> None:
    """Refuses to go on without the settings file of the last sync, which would undo the groups."""
    last = state and state.settings_file
    if state and last and settings_file(environment) is None and Path(last).exists():
        raise InputError(
            f"Project {state.id} was last synced with {last}, and there is no lewidi.toml here. "
            "Set LEWIDI_CONFIG to that file."
        )


def sync_settings(environment: Environment, store: Store, project: int) -> Settings:
    state, path = store.projects.get(project), settings_file(environment)
    check_settings_file(environment, state)
    if (current := str(path.absolute()) if path else None) != state.settings_file:
        store.projects.update(project, settings_file=current)
    return load_settings(environment, project)
