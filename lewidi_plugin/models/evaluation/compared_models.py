"""The models that `evaluate` compares."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.models.examples import Examples
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.learners import (
    Learner,
    logistic_regression,
    random_forest,
)
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors.ensemble import MIN_MEMBER_VOTES, majority
from lewidi_plugin.models.predictors.pooled import label_rates
from lewidi_plugin.models.text.features import Featuriser, Matrix, Reading
from lewidi_plugin.models.text.vectors import VectorCache
from lewidi_plugin.models.training import Training, usual_fields
from lewidi_plugin.settings import NO_ENCODER, Settings
from lewidi_plugin.stats.results import Analysis

PRIOR = "class prior"
GRID_NGRAMS = 20_000

_LEARNERS = {"LR": logistic_regression, "RF": random_forest}
_HARD_LABELS = {
    "majority": "votes",
    "majority with pretrained": "votes_pretrained",
    "balanced": "balanced",
}


class TooLittleDataError(Exception):
    """A contender cannot learn from a fold. It says why."""


@dataclass
class Fold:
    """All that a contender gets: the votes outside the fold, and the texts in it."""

    analysis: Analysis
    held: Mask
    settings: Settings
    cache: VectorCache
    _fits: dict[object, Floats] = field(default_factory=dict)

    @cached_property
    def votes(self) -> Votes:
        return self.analysis.votes.of_items(~self.held)

    @cached_property
    def texts(self) -> list[str]:
        return [self.analysis.votes.text[item] for item in np.flatnonzero(self.held).tolist()]

    @cached_property
    def matrices(self) -> dict[str, tuple[Matrix, Matrix]]:
        """Each kind of features, outside the fold and in it. The vocabulary is fitted outside."""
        encoder, fields = self.settings.encoder, usual_fields(self.votes.text)
        readings = [
            Reading.of(t, encoder, fields, self.cache) for t in (self.votes.text, self.texts)
        ]
        kept, held = map(Featuriser.fit(readings[0], GRID_NGRAMS).features, readings)
        return {"TF-IDF": (kept.tfidf, held.tfidf), "embeddings": (kept.sentence, held.sentence)}

    def learn(self, learner: Learner, features: str, rows: Ints, labels: Ints) -> Floats:
        """Each fit is done once: the two ensembles share all their people."""
        if (key := (learner, features, rows.tobytes(), labels.tobytes())) not in self._fits:
            kept, held = self.matrices[features]
            self._fits[key] = learner(kept[rows], labels, len(self.votes.labels), held)
        return self._fits[key]

    def prediction(self, soft: Floats) -> Prediction:
        labels = self.votes.label_set
        return Prediction.likeliest(labels.columns, soft, labels.is_multiple)


@dataclass(frozen=True)
class Contender:
    name: str
    predict: Callable[[Fold], Prediction]
    #: The settings that make the backend serve it, if any do.
    settings: Mapping[str, str] | None = None


def contenders(settings: Settings, pretrained: Pretrained | None, full: bool) -> list[Contender]:
    """The default comes first."""
    served = {name: {"predictor": name} for name in ("pooled", "single", "ensemble")}
    if settings.encoder != NO_ENCODER:
        served["pooled, TF-IDF alone"] = {"predictor": "pooled", "encoder": NO_ENCODER}
    found = [Contender(name, partial(_served, own), own) for name, own in served.items()]
    if pretrained:
        own = {"predictor": "pretrained"}
        found.append(Contender("pretrained", lambda f: pretrained.predict(f.texts, f.cache), own))
    grid = _grid(settings.encoder != NO_ENCODER, pretrained is not None) if full else ()
    return [*found, *grid, Contender(PRIOR, _prior)]


def _grid(embeddings: bool, pretrained: bool) -> Iterator[Contender]:
    ways: dict[str, Callable[[Learner, str, Fold], Prediction]] = {
        **{name: partial(_single, scheme) for name, scheme in _HARD_LABELS.items()},
        "pretrained alone": partial(_single, None),
        "ensemble": partial(_ensemble, False),
        "ensemble with pretrained": partial(_ensemble, True),
    }
    for title, learner in _LEARNERS.items():
        for features in ("TF-IDF", "embeddings")[: 1 + embeddings]:
            for name, way in ways.items():
                if pretrained or "pretrained" not in name:
                    yield Contender(f"{title}, {features}, {name}", partial(way, learner, features))


def _served(changes: Mapping[str, str], fold: Fold) -> Prediction:
    training = Training(fold.votes, fold.settings.overridden(**changes))
    if shortfall := training.shortfall():
        raise TooLittleDataError(shortfall)
    return training.fit(fold.cache, hold_out=False).predict(fold.texts, fold.cache)


def _prior(fold: Fold) -> Prediction:
    return fold.prediction(np.tile(label_rates(fold.votes), (len(fold.texts), 1)))


def _single(scheme: str | None, learner: Learner, features: str, fold: Fold) -> Prediction:
    if scheme is None:
        labels = fold.votes.other_labels[PRETRAINED_ANNOTATOR]
    else:
        labels = fold.analysis.schemes[scheme].hard[~fold.held]
    rows = np.flatnonzero(labels != MISSING)
    return fold.prediction(fold.learn(learner, features, rows, labels[rows]))


def _ensemble(with_pretrained: bool, learner: Learner, features: str, fold: Fold) -> Prediction:
    """As in the paper, every member has the same weight."""
    examples = Examples.of(
        fold.votes if with_pretrained else fold.votes.of_people(), MIN_MEMBER_VOTES
    )
    if not examples.members:
        raise TooLittleDataError(f"nobody has {MIN_MEMBER_VOTES} votes")
    own = (examples.member == member for member in range(len(examples.members)))
    members = np.array(
        [fold.learn(learner, features, examples.row[v], examples.label[v]) for v in own]
    )
    soft = members.mean(axis=0)
    return Prediction(fold.votes.labels, soft, majority(members, np.ones(len(members)), soft))
