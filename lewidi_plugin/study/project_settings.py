"""The settings that a command or job works with. A project has its own, in whichever folder."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from lewidi_plugin.environment import Environment
from lewidi_plugin.errors import InputError
from lewidi_plugin.models.predictors import check_predictor
from lewidi_plugin.settings import Settings, load_settings, settings_file

if TYPE_CHECKING:
    from lewidi_plugin.store.projects import ProjectState
    from lewidi_plugin.store.store import Store

#: The keys that decide what counts as a vote, and what label an item gets.
_DECIDING_KEYS = {
    "groups",
    "weights",
    "exclude",
    "adjudicators",
    "rulings_since",
    "count_edits",
    "ties",
    "repeats",
    "adaptive",
    "labels",
    "scale",
    "renamed_labels",
    "dropped_labels",
    "asked_since",
    "model_annotators",
    "controls",
}


@dataclass(frozen=True)
class ProjectSettings:
    settings: Settings
    #: Where they are written. It can be gone, and then they are those of the last sync.
    file: Path | None
    #: What is wrong with the file, if these are the last good settings in its place.
    fault: str | None = None

    def adopt(self, store: Store, project: int) -> None:
        """Make them the project's, for every command from now on."""
        state = store.projects.get(project)
        file = str(self.file.absolute()) if self.file else None
        stored = self.settings.model_dump_json(exclude_unset=True)
        if (file, stored) != (state.settings_file, state.good_settings):
            store.projects.update(project, settings_file=file, good_settings=stored)


def read_settings(environment: Environment, project: int | None = None) -> Settings:
    """Those of the file that is here, whatever a project has been synced with."""
    settings = load_settings(environment, project)
    check_predictor(settings.predictor)
    return settings


def settings_here(environment: Environment, project: int) -> ProjectSettings:
    return ProjectSettings(read_settings(environment, project), settings_file(environment))


def project_settings(environment: Environment, store: Store, project: int) -> ProjectSettings:
    """From the file of its last sync. Another file stands in only if it loses nothing."""
    here = settings_here(environment, project)
    state = store.projects.find(project)
    if state is None or state.settings_file is None:
        return here
    own_file = Path(state.settings_file)
    if here.file is not None and here.file.resolve() == own_file.resolve():
        return here
    own = _own_settings(environment, state, own_file)
    if here.file is None:
        return ProjectSettings(own, own_file)

    theirs, ours = deciding_values(own), deciding_values(here.settings)
    differing = sorted(key for key in theirs | ours if theirs.get(key) != ours.get(key))
    is_meant = environment.lewidi_config is not None or not own_file.exists()
    if differing and not (is_meant and here.settings.model_fields_set.issuperset(differing)):
        raise InputError(
            f"Project {project} goes by {own_file}, and {here.file.absolute()} differs from that "
            f"in {', '.join(f'`{key}`' for key in differing)}. Run this where there is no other "
            f"lewidi.toml or, to go by this one from now on, run `lewidi sync {project} "
            "--take-over`."
        )
    return here


def serving_settings(environment: Environment, store: Store, project: int) -> ProjectSettings:
    """For the server and its jobs, which a typing error in the file must not stop."""
    try:
        return project_settings(environment, store, project)
    except InputError as error:
        state = store.projects.find(project)
        if state is None or state.good_settings is None:
            raise
        return ProjectSettings(
            Settings.model_validate_json(state.good_settings),
            Path(state.settings_file) if state.settings_file else None,
            fault=f"{error.anonymous} Until then, the last good settings apply.",
        )


def deciding_values(settings: Settings) -> dict[str, object]:
    """Of the keys that decide results, those that differ from the defaults."""
    values = settings.model_dump(include=_DECIDING_KEYS, exclude_defaults=True)
    return values | ({"groups": (settings.people, settings.group_by)} if settings.group_by else {})


def _own_settings(environment: Environment, state: ProjectState, file: Path) -> Settings:
    if file.exists():
        return read_settings(environment.model_copy(update={"lewidi_config": file}), state.id)
    return Settings.model_validate_json(state.good_settings or "{}")
