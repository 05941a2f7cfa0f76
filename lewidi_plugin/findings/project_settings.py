"""The settings that a command or job works with."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor
from lewidi_plugin.settings import Environment, Settings, load_settings, settings_file

if TYPE_CHECKING:
    from lewidi_plugin.store.projects import ProjectState
    from lewidi_plugin.store.store import Store


@dataclass(frozen=True)
class ServingSettings:
    settings: Settings
    #: What is wrong with the file, if these are the last good settings in its place.
    fault: str | None = None


def read_settings(
    environment: Environment, project: int | None = None, **options: object
) -> Settings:
    """The file's settings, with the options that are not None in their place."""
    settings = load_settings(environment, project)
    if options:
        settings = settings.overridden(**options)
    check_predictor(settings.predictor)
    return settings


def serving_settings(environment: Environment, store: Store, project: int) -> ServingSettings:
    """For the server and its jobs, which a typing error in the file must not stop."""
    try:
        return ServingSettings(read_settings(environment, project))
    except InputError as error:
        state = store.projects.find(project)
        if state is None or state.good_settings is None:
            raise
        fault = f"{error.anonymous} Until then, the last good settings apply."
        return ServingSettings(Settings.model_validate_json(state.good_settings), fault)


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
    """For a command that writes to the project."""
    settings = read_settings(environment, project)
    adopt_settings(environment, store, project, settings)
    return settings


def adopt_settings(
    environment: Environment, store: Store, project: int, settings: Settings
) -> None:
    """Keep them as the project's last good ones, with the file that they came from."""
    state = store.projects.get(project)
    check_settings_file(environment, state)
    path = settings_file(environment)
    file = str(path.absolute()) if path else None
    stored = settings.model_dump_json(exclude_unset=True)
    if (file, stored) != (state.settings_file, state.good_settings):
        store.projects.update(project, settings_file=file, good_settings=stored)
