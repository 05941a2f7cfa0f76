"""Fetches the labels of a project's model annotators, so that its pages need ask nobody."""

from itertools import product

from lewidi_plugin.errors import ModelError
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.store.projects import ProjectState
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio
from lewidi_plugin.study.control import Resources
from lewidi_plugin.study.model_annotators import chat_answers, report_unusable
from lewidi_plugin.study.snapshot import Snapshot, wanted_predictions, wants_predictions
from lewidi_plugin.study.study import Study


def has_labels_to_fetch(state: ProjectState, settings: Settings) -> bool:
    if state.pulled is None:
        return False
    return bool(settings.models_of(ModelKind.CHAT)) or wants_predictions(state.pulled[0], settings)


def fetch_model_labels(
    studio: Studio, store: Store, project: int, settings: Settings, cache: VectorCache
) -> None:
    """Copy the stored predictions, and ask the chat models about the tasks that have votes."""
    pulled = store.projects.get(project).pulled
    if pulled and wants_predictions(pulled[0], settings):
        store.predictions.save(project, wanted_predictions(studio, pulled[0], settings))
    if not settings.models_of(ModelKind.CHAT):
        return
    snapshot = Snapshot.stored(store, project, settings)
    if snapshot is None:
        return
    study = Study.of_project(snapshot, Resources(cache))
    all_votes = [control.counted for control in study.controls.values()]
    try:
        for votes, name in product(all_votes, settings.models_of(ModelKind.CHAT)):
            if votes.are_labels and len(votes):
                chat_answers(name, votes, study.settings, cache, may_ask=True)
    except ModelError as error:
        report_unusable(error)
