"""Keeps a project's stored models in step with its votes and settings."""

import time
from dataclasses import dataclass

from lewidi_plugin.errors import ModelError
from lewidi_plugin.logs import log
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.spans.training import TaggerTraining
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.training import Training
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.records import Project
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.model_annotators import report_unusable
from lewidi_plugin.study.study import Study

#: In the background, training rests `REST_FACTOR` times as long as a model took, if that was more
#: than `QUICK_SECONDS`.
QUICK_SECONDS = 5.0
REST_FACTOR = 4


@dataclass(frozen=True)
class TrainingResult:
    #: The controls whose model is new.
    trained: list[str]
    #: Whether an encoder or a pretrained model did not load.
    lacks_a_model: bool


def may_train(study: Study) -> bool:
    """A quick test, for a sync: whether any control has the votes that training waits for."""
    least = study.settings.min_training_votes
    return any(len(control.counted) >= least for control in _trained_controls(study))


def update_models(
    store: Store, project: Project, study: Study, cache: VectorCache
) -> TrainingResult:
    """Train the models that are out of date, and drop those that have lost their basis.

    The caller holds the project's lock for training, and not the one for syncing.
    """
    trainings = {
        control.counted.name: control.training
        for control in _trained_controls(study)
        if not control.training.shortfall(study.settings.min_training_votes)
    }
    if store.models.versions(project.id).keys() - trainings.keys():
        store.models.keep_only(project.id, trainings)
    trained = []
    lacks_a_model = any(control.lacks_pretrained for control in _trained_controls(study))
    for name, training in trainings.items():
        try:
            stored = store.models.load(project.id, name)
            is_current = stored is not None and stored.version == training.header.version
            if not is_current and _train(store, project, training, cache):
                trained.append(name)
        except ModelError as error:
            report_unusable(error)
            lacks_a_model = True
    store.projects.update(project.id, training_failure=None)
    return TrainingResult(trained, lacks_a_model)


def _train(
    store: Store, project: Project, training: Training | TaggerTraining, cache: VectorCache
) -> bool:
    started = time.time()
    model = training.fit(cache)
    took = time.time() - started
    rest = took * REST_FACTOR if took > QUICK_SECONDS else 0
    is_saved = store.models.save(project.id, model, time.time() + rest, project.identity)
    if is_saved:
        log.info("Project %d: trained %s for %r.", project.id, model.version, model.header.control)
    return is_saved


def _trained_controls(study: Study) -> list[ControlStudy]:
    if not is_trained(study.settings.predictor):
        return []
    # Those that are pre-labelled are just those whose team the pretrained model joins.
    names = study.resources.pretrained_controls or ()
    return list(study.among(names).values())
