"""Fetches the labels of a project's model annotators, so that its pages need ask nobody."""

from lewidi_plugin.errors import ModelError
from lewidi_plugin.findings.findings import Findings, Resources
from lewidi_plugin.findings.pretrained_annotator import report_unusable
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.settings import ModelKind, Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import Studio


def has_labels_to_fetch(settings: Settings) -> bool:
    return bool(settings.models_of(ModelKind.CHAT) or settings.models_of(ModelKind.PREDICTIONS))


def fetch_model_labels(
    studio: Studio, store: Store, project: int, settings: Settings, cache: VectorCache
) -> None:
    """Copy the stored predictions, and ask the chat models about the tasks that have votes."""
    if versions := settings.models_of(ModelKind.PREDICTIONS):
        store.predictions.save(project, studio.predictions(project, versions))
    if not settings.models_of(ModelKind.CHAT):
        return
    snapshot = Snapshot.stored(store, project, settings)
    if snapshot is None:
        return
    findings = Findings(snapshot.answers, snapshot.settings_with_guidelines, Resources(cache))
    try:
        for control in findings.controls.values():
            control.ask_chat_models()
    except ModelError as error:
        report_unusable(error)
