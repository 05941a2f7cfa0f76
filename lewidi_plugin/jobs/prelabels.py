"""Pre-labels for tasks, from each control's current model."""

import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from lewidi_plugin.errors import LewidiError, ModelError
from lewidi_plugin.jobs.analysing import report_unusable
from lewidi_plugin.labels import as_name, fold
from lewidi_plugin.logs import log, warn_once
from lewidi_plugin.models.model import Model
from lewidi_plugin.models.pretrained import Pretrained
from lewidi_plugin.models.vectors import digest
from lewidi_plugin.settings import Environment, Settings, load_settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.label_config import Control, LabelConfig, lookup
from lewidi_plugin.studio.records import Task
from lewidi_plugin.studio.registration import MODEL_VERSION

#: How long into a model's loading annotators wait for it, and how long a batch may take of the
#: 100 seconds that Label Studio allows. The rest is asked for again later.
LOADING_SECONDS = 20.0
BATCH_SECONDS = 70.0

_TASKS_AT_ONCE = 32

#: A prediction, or [] to abstain.
Prelabel = dict[str, Any] | list[None]
Models = list[tuple[Control, Model]]


class _Loading(NamedTuple):
    config: LabelConfig
    models: Future[Models]
    wait_until: float


class Prelabeller:
    def __init__(self, environment: Environment, store: Store) -> None:
        self._environment, self._store = environment, store
        self._ensembles: dict[tuple[int, str], Model] = {}
        self._loading: dict[int, _Loading] = {}

    def prepare(self, project: int, config: LabelConfig) -> _Loading:
        """Start to find and load the project's current models, without waiting for them."""
        loading = self._loading.get(project)
        if loading is None or loading.models.done() or loading.config != config:
            loading = _Loading(config, Future(), time.monotonic() + LOADING_SECONDS)
            self._loading[project] = loading
            arguments = (project, config, loading.models)
            threading.Thread(target=self._load, args=arguments, daemon=True).start()
        return loading

    def predict(
        self, project: int, config: LabelConfig, tasks: Sequence[Task | None]
    ) -> list[Prelabel]:
        """Exactly one answer for each task. None stands for a task that could not be read."""
        deadline = time.monotonic() + BATCH_SECONDS
        prelabels: list[Prelabel] = [[] for _ in tasks]
        try:
            settings = load_settings(self._environment, project)
            loading = self.prepare(project, config)
            models = loading.models.result(max(loading.wait_until - time.monotonic(), 0))
            wanted = [(n, t) for n, t in enumerate(tasks) if t and _gets_prelabel(t, settings)]
            for start in range(0, len(wanted) if models else 0, _TASKS_AT_ONCE):
                if time.monotonic() > deadline:
                    raise TimeoutError
                places, batch = zip(*wanted[start : start + _TASKS_AT_ONCE], strict=True)
                for place, prelabel in zip(
                    places, self._batch(project, models, batch), strict=True
                ):
                    prelabels[place] = prelabel
            warn_once(f"predict {project}", "")
        except TimeoutError:
            log.info("Project %d: the model was not ready in time for some tasks.", project)
        except LewidiError as error:
            warn_once(
                f"predict {project}", f"Project {project} gets no pre-labels. {error.anonymous}"
            )
        return prelabels

    def _batch(self, project: int, models: Models, tasks: Sequence[Task]) -> list[Prelabel]:
        found: list[list[tuple[dict[str, Any], float]]] = [[] for _ in tasks]
        for control, model in models:
            texts = {n: text for n, task in enumerate(tasks) if (text := control.text(task.data))}
            if len(texts) < len(tasks):
                warn_once(
                    f"no text {project} {control.name}",
                    f"Project {project}: tasks without text in {control.text_template} get no "
                    "pre-label. Fill in that field.",
                )
            prediction = model.predict(list(texts.values()), [str(tasks[n].id) for n in texts])
            labels = {}
            for n, soft, hard in zip(texts, prediction.soft, prediction.hard, strict=True):
                labels[int(tasks[n].id)] = label = model.header.labels[hard]
                found[n].append((control.result(label), float(soft[hard])))
            self._store.models.record_prelabels(project, model, labels)
        return [
            {
                "model_version": MODEL_VERSION,
                "result": [result for result, _ in results],
                "score": min(score for _, score in results),
            }
            if results
            else []
            for results in found
        ]

    def _load(self, project: int, config: LabelConfig, future: "Future[Models]") -> None:
        try:
            settings = load_settings(self._environment, project)
            controls = [c for c in config.controls.values() if c.predictable]
            controls = [c for c in controls if c.name in (settings.control or config.controls)]
            models = [(control, self._model(project, control, settings)) for control in controls]
            future.set_result([(control, model) for control, model in models if model])
        except Exception as error:
            future.set_exception(error)

    def _model(self, project: int, control: Control, settings: Settings) -> Model | None:
        """The ensemble if there is one, or else the pretrained model, if that loads."""
        labels = control.question.labels or ()
        ensemble = (
            self._ensemble(project, control.name) if settings.predictor == "ensemble" else None
        )
        candidates = [ensemble] if ensemble and set(ensemble.header.labels) <= set(labels) else []
        if pretrained := Pretrained.chosen(settings, labels):
            candidates.append(Model.of_pretrained(control.name, pretrained))
        for model in candidates:
            try:
                model.load()
                return model
            except ModelError as error:
                report_unusable(error)
        return None

    def _ensemble(self, project: int, control: str) -> Model | None:
        version = self._store.models.versions(project).get(control)
        model = self._ensembles.get((project, control))
        if model is None or model.header.version != version:
            model = self._store.models.load(project, control)
        if model is not None:
            self._ensembles[project, control] = model
        return model


def _gets_prelabel(task: Task, settings: Settings) -> bool:
    for field, wanted in settings.prelabel_where.items():
        allowed = wanted if isinstance(wanted, list) else [wanted]
        if fold(as_name(lookup(task.data, field))) not in {fold(str(value)) for value in allowed}:
            return False
    return int(digest(str(task.id)), 16) / 2**128 >= settings.blind_fraction
