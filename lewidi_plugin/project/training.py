"""Keeps a project's stored models in step with its votes and settings."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.findings.pretrained_votes import report_unusable
from lewidi_plugin.logs import log
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store
from lewidi_plugin.studio.records import Project

#: In the background, training rests `REST_FACTOR` times as long as a model took, if that was more
#: than `QUICK_SECONDS`.
QUICK_SECONDS = 5.0
REST_FACTOR = 4


@dataclass(frozen=True)
class TrainingResult:
    #: The controls whose model is new.
    trained: list[str]
    #: Whether a model could not be trained because its encoder did not load.
    lacks_encoder: bool


def ready_trainings(votes: Mapping[str, Votes], settings: Settings) -> dict[str, Training]:
    """For each control that has enough to learn from."""
    if not is_trained(settings.predictor):
        return {}
    trainings = {name: Training(own, settings) for name, own in votes.items()}
    least = settings.min_training_votes
    return {name: training for name, training in trainings.items() if not training.shortfall(least)}


def update_models(
    store: Store, project: Project, trainings: Mapping[str, Training], cache: VectorCache
) -> TrainingResult:
    """Train the models that are out of date, and drop the others' controls.

    The caller holds the project's lock for training, and not the one for syncing.
    """
    if store.models.versions(project.id).keys() - trainings.keys():
        store.models.keep_only(project.id, trainings)
    trained = []
    lacks_encoder = False
    for name, training in trainings.items():
        try:
            stored = store.models.load(project.id, name)
            is_current = stored is not None and stored.version == training.header.version
            if not is_current and _train(store, project, training, cache):
                trained.append(name)
        except ModelError as error:
            report_unusable(error)
            lacks_encoder = True
    store.projects.update(project.id, training_failure=None)
    return TrainingResult(trained, lacks_encoder)


def _train(store: Store, project: Project, training: Training, cache: VectorCache) -> bool:
    started = time.time()
    model = training.fit(cache)
    took = time.time() - started
    rest = took * REST_FACTOR if took > QUICK_SECONDS else 0
    is_saved = store.models.save(project.id, model, time.time() + rest, project.identity)
    if is_saved:
        log.info("Project %d: trained %s for %r.", project.id, model.version, model.header.control)
    return is_saved
