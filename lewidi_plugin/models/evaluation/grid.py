"""The paper's grid: each learner on each kind of features, trained in each way."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.models.evaluation.folds import FeatureKind, FitJob, Fold, TooLittleDataError
from lewidi_plugin.models.examples import Examples
from lewidi_plugin.models.learners import logistic_regression, random_forest
from lewidi_plugin.models.prediction import Prediction
from lewidi_plugin.models.predictors.ensemble import MIN_MEMBER_VOTES, members_vote
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME

LEARNERS = {"LR": logistic_regression, "RF": random_forest}

#: For each classifier, the rows that it learns from and their labels.
TrainingSets = list[tuple[Ints, Ints]]


@dataclass(frozen=True)
class Way:
    """A way of training."""

    name: str
    #: In a manuscript's tables.
    title: str
    training_sets: Callable[[Fold], TrainingSets]
    needs_pretrained: bool = False


@dataclass(frozen=True)
class Cell:
    learner: str
    features: FeatureKind
    way: Way

    @property
    def classifier(self) -> str:
        return f"{self.learner}, {self.features}"

    @property
    def name(self) -> str:
        return f"{self.classifier}, {self.way.name}"

    def jobs(self, fold: Fold) -> list[FitJob]:
        learner = LEARNERS[self.learner]
        return [
            FitJob(learner, self.features, *training_set)
            for training_set in self.way.training_sets(fold)
        ]

    def predict(self, fold: Fold) -> Prediction:
        """As in the paper, every member of an ensemble has the same weight."""
        members = np.array(fold.learn(self.jobs(fold)))
        soft = members.mean(axis=0)
        return Prediction(
            fold.votes.labels, soft, members_vote(members, np.ones(len(members)), soft)
        )


def grid(has_encoder: bool, has_pretrained: bool) -> list[Cell]:
    kinds: list[FeatureKind] = ["TF-IDF", "embeddings"] if has_encoder else ["TF-IDF"]
    return [
        Cell(learner, kind, way)
        for learner in LEARNERS
        for kind in kinds
        for way in WAYS
        if has_pretrained or not way.needs_pretrained
    ]


def _on_scheme(scheme: str, fold: Fold) -> TrainingSets:
    return _on_labels(fold.analysis.schemes[scheme].hard[fold.train_items])


def _on_pretrained_labels(fold: Fold) -> TrainingSets:
    return _on_labels(fold.votes.other_labels[PRETRAINED_ANNOTATOR])


def _on_labels(labels: Ints) -> TrainingSets:
    rows = np.flatnonzero(labels != MISSING)
    return [(rows, labels[rows])]


def _on_each_member(fold: Fold, *, with_models: bool) -> TrainingSets:
    votes = fold.votes if with_models else fold.votes.without_models()
    examples = Examples.of(votes, MIN_MEMBER_VOTES)
    if not examples.members:
        raise TooLittleDataError(f"nobody has {MIN_MEMBER_VOTES} votes")
    votes_of = [examples.member == member for member in range(len(examples.members))]
    return [(examples.row[own], examples.label[own]) for own in votes_of]


WAYS = (
    Way("majority", "Majority vote", partial(_on_scheme, MAJORITY_SCHEME)),
    Way(
        "majority with pretrained",
        "Majority with pretrained",
        partial(_on_scheme, "votes_pretrained"),
        needs_pretrained=True,
    ),
    Way("balanced", "Balanced label", partial(_on_scheme, BALANCED_SCHEME)),
    Way("pretrained alone", "Pretrained label", _on_pretrained_labels, needs_pretrained=True),
    Way("ensemble", "Ensemble of annotators", partial(_on_each_member, with_models=False)),
    Way(
        "ensemble with pretrained",
        "Ensemble with pretrained",
        partial(_on_each_member, with_models=True),
        needs_pretrained=True,
    ),
)
