"""Keeps a project's stored models in step with its votes and settings."""

import time
from collections.abc import Mapping

from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import ModelError
from lewidi_plugin.findings.pretrained_votes import report_unusable
from lewidi_plugin.logs import log
from lewidi_plugin.models.predictors import is_trained
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import Settings
from lewidi_plugin.store.store import Store

#: In the background, a model that took longer than this rests `REST_FACTOR` times as long.
QUICK_SECONDS = 5.0
REST_FACTOR = 4


class Retraining:
    """`votes` has an entry for each control that can be predicted."""

    def __init__(
        self,
        store: Store,
        project: int,
        votes: Mapping[str, Votes],
        settings: Settings,
    ) -> None:
        self._models, self._project = store.models, project
        names = () if not is_trained(settings.predictor) else votes
        trainings = {name: Training(votes[name], settings) for name in names}
        least = settings.min_training_votes
        self._ready = {name: one for name, one in trainings.items() if not one.shortfall(least)}

    def run(self, cache: VectorCache, *, may_rest: bool = False) -> list[str]:
        """Drops the models that have lost their basis. Returns the controls that it trained."""
        if self._models.versions(self._project).keys() - self._ready.keys():
            self._models.keep_only(self._project, self._ready)
        trained = []
        for name, training in self._ready.items():
            if may_rest and time.time() < self._models.retrain_after(self._project, name):
                continue
            try:
                stored = self._models.load(self._project, name)
                if stored is None or stored.version != training.header.version:
                    self._train(training, cache)
                    trained.append(name)
            except ModelError as error:
                report_unusable(error)
        return trained

    def _train(self, training: Training, cache: VectorCache) -> None:
        started = time.time()
        model = training.fit(cache)
        took = time.time() - started
        rest = took * REST_FACTOR if took > QUICK_SECONDS else 0
        self._models.save(self._project, model, time.time() + rest)
        log.info(
            "Project %d: trained %s for %r.", self._project, model.version, model.header.control
        )
