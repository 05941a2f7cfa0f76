"""Keeps each project's current models loaded, and the last good ones if that fails."""

import threading
import time
from concurrent.futures import Future
from dataclasses import dataclass, field, replace

from lewidi_plugin.errors import LewidiError, ModelError
from lewidi_plugin.kinds.control import Control
from lewidi_plugin.models.chat.chat_model import ChatModel
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.pretrained import Trained
from lewidi_plugin.project.prelabel.prelabels import ServedModel, can_prelabel, serving_model
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.label_config import LabelConfig
from lewidi_plugin.study.model_annotators import report_unusable

#: How long into the first loading of a project's models annotators wait for it.
LOADING_SECONDS = 20.0
#: How long they wait for newer models while there are older ones to serve.
RELOADING_SECONDS = 2.0
#: How long they wait for a chat model that says that it is busy.
BUSY_SECONDS = 2.0
#: How soon a retrained model is noticed.
REFRESH_SECONDS = 0.25


@dataclass(frozen=True)
class ProjectSetup:
    """What decides a project's models."""

    project: int
    #: When the project was made, if the caller says.
    created: int | None
    config: LabelConfig
    settings: Settings


@dataclass
class _Loading:
    setup: ProjectSetup
    #: What to serve meanwhile.
    last_good: list[ServedModel] | None
    models: Future[list[ServedModel]] = field(default_factory=Future)
    started: float = field(default_factory=time.monotonic)


class ServedModels:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._trained: dict[tuple[int, str], Trained] = {}
        self._loading: dict[int, _Loading] = {}

    def prepare(self, setup: ProjectSetup) -> _Loading:
        """Start to find and load the project's models, without waiting for them."""
        last = self._loading.get(setup.project)
        last_good = None
        if last and last.setup == setup:
            if not last.models.done() or time.monotonic() < last.started + REFRESH_SECONDS:
                return last
            last_good = last.last_good if last.models.exception() else last.models.result()
        loading = _Loading(setup, last_good)
        self._loading[setup.project] = loading
        threading.Thread(target=self._load, args=[loading], daemon=True).start()
        return loading

    def get(self, setup: ProjectSetup) -> list[ServedModel]:
        """Raises TimeoutError while there is nothing to serve yet."""
        loading = self.prepare(setup)
        wait = max(loading.started + LOADING_SECONDS - time.monotonic(), 0)
        if not loading.last_good:
            return loading.models.result(wait)
        try:
            return loading.models.result(min(wait, RELOADING_SECONDS))
        except (TimeoutError, LewidiError):
            return loading.last_good

    def _load(self, loading: _Loading) -> None:
        try:
            loading.models.set_result(self._current_models(loading.setup))
        except Exception as error:
            loading.models.set_exception(error)

    def _current_models(self, setup: ProjectSetup) -> list[ServedModel]:
        versions = self._stored_versions(setup)
        served = []
        for control in setup.config.prelabelled(setup.settings):
            trained = self._trained_model(setup.project, control, versions.get(control.name))
            if trained is not None and not can_prelabel(trained, control, setup.settings):
                trained = None
            try:
                model = serving_model(control, trained, setup.settings)
            except ModelError as error:
                report_unusable(error)
                continue
            if isinstance(model, ChatModel):
                model = replace(model, patience_seconds=BUSY_SECONDS)
            if model is not None:
                served.append(ServedModel(control, model))
        return served

    def _stored_versions(self, setup: ProjectSetup) -> dict[str, str]:
        state = self._store.projects.find(setup.project)
        # After Label Studio is set up anew, a newer project has the id of the one that we know.
        is_replaced = state and state.identity and (setup.created or 0) > int(state.identity)
        if is_replaced or not is_trained(setup.settings.predictor):
            return {}
        return self._store.models.versions(setup.project)

    def _trained_model(self, project: int, control: Control, version: str | None) -> Trained | None:
        """The stored model, or the last one if that is damaged."""
        key = (project, control.name)
        if version is None:
            self._trained.pop(key, None)
            return None
        model = self._trained.get(key)
        if model is None or model.version != version:
            model = self._store.models.load(project, control.name) or model
        if model is not None:
            self._trained[key] = model
        return model
