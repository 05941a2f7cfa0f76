"""Keeps each project's current predictors loaded, and the last good ones if that fails."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field

from lewidi_plugin.errors import LewidiError, ModelError
from lewidi_plugin.findings.pretrained_votes import report_unusable
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.project.prelabel.prelabels import Predictors, pretrained_for
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.label_config import Control, LabelConfig

#: How long into a model's loading annotators wait for it.
LOADING_SECONDS = 20.0
#: How soon a retrained model is noticed.
REFRESH_SECONDS = 0.25


@dataclass(frozen=True)
class Asked:
    project: int
    #: When the project was made, if the caller says.
    created: int | None
    config: LabelConfig
    settings: Settings


@dataclass
class _Loading:
    asked: Asked
    #: What to serve meanwhile.
    last_good: Predictors | None
    predictors: Future[Predictors] = field(default_factory=Future)
    started: float = field(default_factory=time.monotonic)


class ServedPredictors:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._models: dict[tuple[int, str], TrainedModel] = {}
        self._loading: dict[int, _Loading] = {}

    def prepare(self, asked: Asked) -> _Loading:
        """Start to find and load the project's predictors, without waiting for them."""
        last, good = self._loading.get(asked.project), None
        if last and last.asked == asked:
            if not last.predictors.done() or time.monotonic() < last.started + REFRESH_SECONDS:
                return last
            good = last.last_good if last.predictors.exception() else last.predictors.result()
        loading = self._loading[asked.project] = _Loading(asked, good)
        threading.Thread(target=self._load, args=[loading], daemon=True).start()
        return loading

    def get(self, asked: Asked) -> Predictors:
        """Raises TimeoutError while there is nothing to serve yet."""
        loading = self.prepare(asked)
        wait = max(loading.started + LOADING_SECONDS - time.monotonic(), 0)
        if not loading.last_good:
            return loading.predictors.result(wait)
        with suppress(TimeoutError, LewidiError):
            return loading.predictors.result(min(wait, 2))
        return loading.last_good

    def _load(self, loading: _Loading) -> None:
        asked = loading.asked
        try:
            versions = self._versions(asked)
            found = [
                (control, self._predictor(asked, control, versions.get(control.name)))
                for control in asked.config.prelabelled(asked.settings)
            ]
            loading.predictors.set_result([(control, one) for control, one in found if one])
        except Exception as error:
            loading.predictors.set_exception(error)

    def _versions(self, asked: Asked) -> dict[str, str]:
        state = self._store.projects.find(asked.project)
        # After Label Studio is set up anew, a newer project has the id of the one that we know.
        replaced = state and state.identity and (asked.created or 0) > int(state.identity)
        if replaced or not is_trained(asked.settings.predictor):
            return {}
        return self._store.models.versions(asked.project)

    def _predictor(self, asked: Asked, control: Control, version: str | None) -> Model | None:
        """The trained model if there is one, or else the pretrained model, if that loads."""
        candidates: list[Model | None] = [self._trained(asked.project, control, version)]
        for predictor in filter(None, [*candidates, pretrained_for(control, asked.settings)]):
            try:
                predictor.load()
                return predictor
            except ModelError as error:
                report_unusable(error)
        return None

    def _trained(self, project: int, control: Control, version: str | None) -> TrainedModel | None:
        key = project, control.name
        model = self._models.get(key)
        if version is not None and (model is None or model.version != version):
            model = self._store.models.load(*key) or model
        if model is None or version is None:
            self._models.pop(key, None)
            return None
        self._models[key] = model
        question = control.question
        fits = set(model.header.labels) <= set(question.labels or ())
        return model if fits and model.header.multiple == question.multiple else None
