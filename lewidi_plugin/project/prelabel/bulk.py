"""Pre-labels all open tasks by import, so that no request of Label Studio's can time out."""

from collections import Counter
from collections.abc import Sequence

from lewidi_plugin.errors import InputError
from lewidi_plugin.findings.snapshot import Snapshot
from lewidi_plugin.logs import log
from lewidi_plugin.models.prediction import Model
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.training import Training
from lewidi_plugin.project.prelabel.prelabels import (
    Choice,
    Predictors,
    choose,
    prelabel,
    pretrained_for,
)
from lewidi_plugin.project.sync.pull import pull
from lewidi_plugin.project.training import ready_trainings, update_models
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.schedule import Job
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.api.client import PAGE_SIZE, Studio
from lewidi_plugin.studio.records import TaskToLabel
from lewidi_plugin.studio.registration import MODEL_VERSION, is_our_version

OUTCOMES = ("added", "updated", "unchanged", "blind", "abstained")


def prelabel_project(
    studio: Studio, store: Store, project: int, settings: Settings, predictor: str | None
) -> tuple[str, dict[str, int]]:
    """Returns the model version in Label Studio, and how many tasks had each outcome.

    The project's own predictor gives the pre-labels. Another one's go under a version of its own.
    """
    own = predictor in (None, settings.predictor)
    version = MODEL_VERSION if own else f"{MODEL_VERSION}-{predictor}"
    settings = settings.overridden(predictor=predictor)
    with store.database.lock(f"prelabel-{project}", wait=True):
        with store.lock(Job.SYNC, project, wait=True):
            snapshot, _ = pull(studio, store, project, settings)
        with store.lock(Job.TRAINING, project, wait=True):
            predictors = _predictors(store, snapshot, own, strict=predictor is not None)
        selected = snapshot.project.model_version
        shown = version == (selected if is_our_version(selected) else MODEL_VERSION)
        writer = _Writer(studio, store, project, settings, version, shown)
        tasks = [
            TaskToLabel(id=task.id, data=task.data)
            for task in sorted(snapshot.tasks.values(), key=lambda task: task.id)
            if str(task.id) in snapshot.answers.open_items
        ]
        for start in range(0, len(tasks), PAGE_SIZE):
            part = tasks[start : start + PAGE_SIZE]
            writer.write(part, choose(project, predictors, part, settings, store.vectors))
            if len(tasks) > PAGE_SIZE:
                log.info("Pre-labelled %d of %d tasks.", start + len(part), len(tasks))
    return version, {outcome: writer.outcomes[outcome] for outcome in OUTCOMES}


def _predictors(store: Store, snapshot: Snapshot, own: bool, strict: bool) -> Predictors:
    """Unless `strict`, the pretrained model stands in for one that cannot be trained yet."""
    project, settings = snapshot.project.id, snapshot.settings
    trains = is_trained(settings.predictor)
    pretrained = snapshot.pretrained_votes(store.vectors) if trains else {}
    if own:
        update_models(store, snapshot.project, ready_trainings(pretrained, settings), store.vectors)
    found, why = [], "no control is a rating or a flat list of choices on a text"
    for control in snapshot.config.prelabelled(settings):
        model: Model | None = None
        why = "`pretrained` names no model"
        if trains:
            training = Training(pretrained[control.name], settings)
            if not (why := training.shortfall(settings.min_training_votes) or ""):
                stored = store.models.load(project, control.name) if own else None
                model = stored or training.fit(store.vectors)
        if model := model or (None if trains and strict else pretrained_for(control, settings)):
            model.load()
            found.append((control, model))
    if not found:
        raise InputError(
            f"Cannot pre-label with `{settings.predictor}`: {why}. Label more, or set `pretrained`."
        )
    return found


class _Writer:
    def __init__(
        self,
        studio: Studio,
        store: Store,
        project: int,
        settings: Settings,
        version: str,
        shown: bool,
    ) -> None:
        self._studio, self._store, self._project = studio, store, project
        self._settings, self._version, self._shown = settings, version, shown
        self._recorded = {record.task for record in store.prelabels.load(project)}
        self.outcomes: Counter[str] = Counter()

    def write(self, tasks: Sequence[TaskToLabel], choices: Sequence[Sequence[Choice]]) -> None:
        """Predicting can take long, so the tasks are read again just before."""
        chosen = {task.id: own for task, own in zip(tasks, choices, strict=True)}
        new, records = [], []
        for task in self._studio.with_predictions(self._project, tasks[0].id, tasks[-1].id):
            if task.id not in chosen:
                continue
            made = prelabel(task, chosen[task.id], self._settings)
            stored = next((p for p in task.predictions if p.model_version == self._version), None)
            if (wanted := made.prediction(self._version)) is None or stored is None:
                new += [{"task": task.id} | wanted] if wanted else []
                outcome = "added" if wanted else "blind" if made.choices else "abstained"
                outcome = "unchanged" if stored else outcome
            elif task.annotations or _values(stored.result) == _values(wanted["result"]):
                outcome = "unchanged"
            else:
                self._studio.update_prediction(stored.id, **wanted)
                outcome = "updated"
            self.outcomes[outcome] += 1
            # What a blind task would have got follows the same rules as what the others do get.
            settled = outcome == "blind" and task.annotations and task.id in self._recorded
            records += [] if settled or outcome == "unchanged" else made.records()
        if self._shown:
            self._store.prelabels.save(self._project, records, anew=True)
        self._studio.import_predictions(self._project, new)


def _values(result: Sequence[dict[str, object]]) -> dict[str, object]:
    return {str(entry.get("from_name")): entry.get("value") for entry in result}
