"""Pre-labels all open tasks by import, so that no request of Label Studio's can time out."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import log
from lewidi_plugin.models.predictors import check_predictor, is_trained
from lewidi_plugin.project.prelabel.prelabels import (
    Prelabel,
    ServedModel,
    Suggestion,
    serving_model,
    suggest,
)
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.training import update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import PAGE_SIZE, Studio
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.studio.registration import MODEL_VERSION, is_our_version
from lewidi_plugin.study.snapshot import Snapshot
from lewidi_plugin.study.study import Study

OUTCOMES = ("added", "updated", "unchanged", "blind", "abstained")


@dataclass(frozen=True)
class BulkResult:
    #: The model version in Label Studio.
    version: str
    #: How many tasks had each of `OUTCOMES`.
    outcomes: dict[str, int]


def prelabel_project(
    studio: Studio, store: Store, project: int, settings: Settings, predictor: str | None
) -> BulkResult:
    """The project's own predictor gives the pre-labels. Another's go under a version of its own."""
    is_own = predictor in (None, settings.predictor)
    version = MODEL_VERSION if is_own else f"{MODEL_VERSION}-{predictor}"
    settings = settings.overridden(predictor=predictor)
    check_predictor(settings.predictor)
    with store.database.lock(f"prelabel-{project}", wait=True):
        with store.lock(Job.SYNC, project, wait=True):
            snapshot, _ = pull(studio, store, studio.project(project), settings)
        models = _models(store, snapshot, is_own, may_fall_back=predictor is None)
        writer = _PredictionWriter(studio, store, snapshot, version)
        tasks = [
            TaskToLabel(id=task, data=snapshot.tasks[task].data)
            for task in sorted(snapshot.open_tasks)
        ]
        for start in range(0, len(tasks), PAGE_SIZE):
            page = tasks[start : start + PAGE_SIZE]
            writer.write(page, suggest(project, models, page, settings, store.vectors))
            if len(tasks) > PAGE_SIZE:
                log.info("Pre-labelled %d of %d tasks.", start + len(page), len(tasks))
    return BulkResult(version, {outcome: writer.outcomes[outcome] for outcome in OUTCOMES})


def _models(
    store: Store, snapshot: Snapshot, is_own: bool, may_fall_back: bool
) -> list[ServedModel]:
    """With `may_fall_back`, the pretrained model stands in for one that cannot be trained yet."""
    project, settings = snapshot.project, snapshot.settings_with_guidelines
    study = Study.for_jobs(snapshot, store.vectors)
    if is_own:
        with store.lock(Job.TRAINING, project.id, wait=True):
            update_models(store, project, study, store.vectors)
    models = []
    why_not = "no control is a rating, a fixed list of choices or of spans' labels on a text"
    for control in snapshot.config.prelabelled(settings):
        trained = None
        if not is_trained(settings.predictor):
            why_not = "`pretrained` names no model for these controls. Set it"
        else:
            training = study[control.name].training
            if shortfall := training.shortfall(settings.min_training_votes):
                remedy = "Label more, or set `pretrained`" if may_fall_back else "Label more"
                why_not = f"{shortfall}. {remedy}"
                if not may_fall_back:
                    continue
            else:
                stored = store.models.load(project.id, control.name) if is_own else None
                trained = stored or training.fit(store.vectors)
        if model := serving_model(control, trained, settings):
            models.append(ServedModel(control, model))
    if not models:
        raise InputError(f"Cannot pre-label with `{settings.predictor}`: {why_not}.")
    return models


class _PredictionWriter:
    def __init__(self, studio: Studio, store: Store, snapshot: Snapshot, version: str) -> None:
        self._studio = studio
        self._store = store
        self._project = snapshot.project.id
        self._settings = snapshot.settings
        self._version = version
        # Only the pre-labels that annotators see are recorded.
        selected = snapshot.project.model_version
        self._is_shown = version == (selected if is_our_version(selected) else MODEL_VERSION)
        self._recorded = {record.task for record in store.prelabels.load(self._project)}
        self.outcomes: Counter[str] = Counter()

    def write(
        self, tasks: Sequence[TaskToLabel], suggestions: Sequence[Sequence[Suggestion]]
    ) -> None:
        """Predicting can take long, so the tasks are read again just before."""
        suggested = {task.id: own for task, own in zip(tasks, suggestions, strict=True)}
        new: list[dict[str, Any]] = []
        records = []
        for task in self._studio.with_predictions(self._project, tasks[0].id, tasks[-1].id):
            if task.id not in suggested:
                continue
            prelabel = Prelabel.of(task, suggested[task.id], self._settings)
            outcome = self._write_one(prelabel, new)
            self.outcomes[outcome] += 1
            # What a blind task would have got is fixed by its first vote, as the others' is.
            is_fixed = outcome == "blind" and task.annotations and task.id in self._recorded
            if outcome != "unchanged" and not is_fixed:
                records += prelabel.records()
        if self._is_shown:
            self._store.prelabels.save(self._project, records, anew=True)
        self._studio.import_predictions(self._project, new)

    def _write_one(self, prelabel: Prelabel, new: list[dict[str, Any]]) -> str:
        """Update its task's prediction, or add one to `new`. Returns one of `OUTCOMES`."""
        task = prelabel.task
        wanted = prelabel.prediction(self._version)
        stored = next((one for one in task.predictions if one.model_version == self._version), None)
        if stored is not None:
            if (
                wanted is None
                or task.annotations
                or _values(stored.result) == _values(wanted["result"])
            ):
                return "unchanged"
            self._studio.update_prediction(stored.id, **wanted)
            return "updated"
        if wanted is None:
            return "blind" if prelabel.suggestions else "abstained"
        new.append({"task": task.id} | wanted)
        return "added"


def _values(result: Sequence[dict[str, object]]) -> list[str]:
    values = ([entry.get("from_name"), entry.get("value")] for entry in result)
    return sorted(json.dumps(value, sort_keys=True) for value in values)
