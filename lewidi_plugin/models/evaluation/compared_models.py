"""The models that `evaluate` compares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.models.evaluation.folds import FeatureKind, Fold
from lewidi_plugin.models.examples import Examples, label_rates
from lewidi_plugin.models.external.pretrained import Pretrained
from lewidi_plugin.models.learners import Learner, logistic_regression, random_forest
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors import NO_TRAINING, TRAINED_PREDICTORS
from lewidi_plugin.models.predictors.ensemble import MIN_MEMBER_VOTES, members_vote
from lewidi_plugin.models.training import Training
from lewidi_plugin.settings import DEFAULT_PREDICTOR, NO_ENCODER, Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME

PRIOR = "class prior"

_LEARNERS = {"LR": logistic_regression, "RF": random_forest}


class TooLittleDataError(Exception):
    """A model cannot learn from a fold. It says why."""


@dataclass(frozen=True)
class ComparedModel:
    name: str
    predict: Callable[[Fold], Prediction]
    #: The settings that make the backend serve it, if any do.
    settings: Mapping[str, str] | None = None


def compared_models(
    settings: Settings, pretrained: Pretrained | None, full: bool
) -> list[ComparedModel]:
    """The default comes first, and the class prior last. `full` adds the paper's grid."""
    has_encoder = settings.encoder != NO_ENCODER
    models = [_servable(name, {"predictor": name}) for name in TRAINED_PREDICTORS]
    if has_encoder:
        changes = {"predictor": DEFAULT_PREDICTOR, "encoder": NO_ENCODER}
        models.append(_servable(f"{DEFAULT_PREDICTOR}, TF-IDF alone", changes))
    if pretrained:
        predict = partial(_pretrained_prediction, pretrained)
        models.append(ComparedModel(NO_TRAINING, predict, {"predictor": NO_TRAINING}))
    if full:
        models += _papers_grid(has_encoder, has_pretrained=pretrained is not None)
    return [*models, ComparedModel(PRIOR, _class_prior)]


def _servable(name: str, changes: Mapping[str, str]) -> ComparedModel:
    def predict(fold: Fold) -> Prediction:
        training = Training(fold.votes, fold.settings.overridden(**changes))
        if shortfall := training.shortfall():
            raise TooLittleDataError(shortfall)
        encoded = fold.corpus.encoded(training.header.encoder, training.header.fields)
        learnt_items = fold.kept[training.examples.items]
        model = training.fit_encoded(encoded.rows(learnt_items), hold_out=False)
        return model.predict_encoded(encoded.rows(fold.held))

    return ComparedModel(name, predict, changes)


def _pretrained_prediction(pretrained: Pretrained, fold: Fold) -> Prediction:
    return pretrained.predict(fold.texts, fold.corpus.cache)


def _class_prior(fold: Fold) -> Prediction:
    return fold.prediction(np.tile(label_rates(fold.votes), (len(fold.texts), 1)))


def _papers_grid(has_encoder: bool, has_pretrained: bool) -> list[ComparedModel]:
    """Each learner on each kind of features, taught in each way."""
    ways: dict[str, Callable[[Learner, FeatureKind, Fold], Prediction]] = {
        "majority": partial(_on_scheme, MAJORITY_SCHEME),
        "majority with pretrained": partial(_on_scheme, "votes_pretrained"),
        "balanced": partial(_on_scheme, BALANCED_SCHEME),
        "pretrained alone": _on_pretrained_labels,
        "ensemble": partial(_ensemble, with_models=False),
        "ensemble with pretrained": partial(_ensemble, with_models=True),
    }
    if not has_pretrained:
        ways = {name: way for name, way in ways.items() if "pretrained" not in name}
    kinds: list[FeatureKind] = ["TF-IDF", "embeddings"] if has_encoder else ["TF-IDF"]
    return [
        ComparedModel(f"{title}, {kind}, {name}", partial(way, learner, kind))
        for title, learner in _LEARNERS.items()
        for kind in kinds
        for name, way in ways.items()
    ]


def _on_scheme(scheme: str, learner: Learner, kind: FeatureKind, fold: Fold) -> Prediction:
    return _on_labels(fold.analysis.schemes[scheme].hard[fold.kept], learner, kind, fold)


def _on_pretrained_labels(learner: Learner, kind: FeatureKind, fold: Fold) -> Prediction:
    return _on_labels(fold.votes.other_labels[PRETRAINED_ANNOTATOR], learner, kind, fold)


def _on_labels(labels: Ints, learner: Learner, kind: FeatureKind, fold: Fold) -> Prediction:
    rows = np.flatnonzero(labels != MISSING)
    return fold.prediction(fold.learn(learner, kind, rows, labels[rows]))


def _ensemble(learner: Learner, kind: FeatureKind, fold: Fold, *, with_models: bool) -> Prediction:
    """As in the paper, every member has the same weight."""
    votes = fold.votes if with_models else fold.votes.without_models()
    examples = Examples.of(votes, MIN_MEMBER_VOTES)
    if not examples.members:
        raise TooLittleDataError(f"nobody has {MIN_MEMBER_VOTES} votes")
    votes_of = [examples.member == member for member in range(len(examples.members))]
    members = np.array(
        [fold.learn(learner, kind, examples.row[own], examples.label[own]) for own in votes_of]
    )
    soft = members.mean(axis=0)
    return Prediction(votes.labels, soft, members_vote(members, np.ones(len(members)), soft))
