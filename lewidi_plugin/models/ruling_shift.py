"""What a model's hard labels learn from rulings. Its soft labels and its members learn nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.linear.regression import Link, Targets, fit_slopes, probabilities
from lewidi_plugin.models.predictor import TrainingData
from lewidi_plugin.models.text.features import Features

#: scikit-learn's C. A ruling is deliberate, so it is held back far less than a vote.
STRENGTH = 20.0
#: What an item on which all agree weighs beside a ruling, and how many of those items take part.
UNANIMOUS_WEIGHT = 0.5
MAX_UNANIMOUS_ITEMS = 2_000

_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True)
class RulingShift:
    """A logistic regression on top of a model, from its soft label to the label that is ruled."""

    #: Fits × columns × outputs: the slopes on the embeddings and on the TF-IDF.
    dense: Floats
    sparse: Floats
    #: Outputs × labels.
    basis: Floats

    def shifted(self, soft: Floats, features: Features, fit: int, multiple: bool) -> Floats:
        """The soft labels, moved towards the rulings on similar texts."""
        shift = (features.dense @ self.dense[fit] + features.tfidf @ self.sparse[fit]) @ self.basis
        return probabilities(_logits(soft, Link(self.basis, multiple)) + shift, multiple)


def teaching_rows(data: TrainingData) -> Ints:
    """The ruled rows, and unanimous ones, whose labels should stay. Nothing is known of how the
    other contested items would be ruled. Empty if there is no ruling."""
    examples = data.examples
    votes = examples.votes
    if votes.rulings is None or not votes.rulings.is_given[examples.items].any():
        return np.zeros(0, dtype=int)
    is_ruled = votes.rulings.is_given[examples.items]
    unanimous = np.flatnonzero(votes.is_unanimous[examples.items] & ~is_ruled)
    drawn = sorted(unanimous.tolist(), key=examples.digests.__getitem__)[:MAX_UNANIMOUS_ITEMS]
    return np.union1d(np.flatnonzero(is_ruled), np.array(drawn, dtype=int))


def fit_ruling_shift(data: TrainingData, rows: Ints, soft_by_fit: Sequence[Floats]) -> RulingShift:
    """`soft_by_fit` is what each of the model's fits says of `rows`.

    As with the model, the first fit learns from all rows and each further one leaves out a fold.
    """
    examples, link = data.examples, data.link
    rulings = examples.votes.rulings
    assert rulings is not None
    items = examples.items[rows]
    is_ruled = rulings.is_given[items]
    weights = np.where(is_ruled, 1.0, UNANIMOUS_WEIGHT)
    features = data.features.rows(rows)
    x = sparse.hstack([sparse.csr_array(features.dense), features.tfidf], format="csr")

    slopes = []
    for fit, soft in enumerate(soft_by_fit):
        kept = examples.fold[rows] != fit - 1
        wanted = np.where(is_ruled[:, None], data.outcomes[rulings.label[items]], soft)
        targets = Targets(wanted[kept], weights[kept])
        slopes.append(fit_slopes(x[kept], targets, link, STRENGTH, _logits(soft[kept], link)))
    on_embeddings, on_ngrams = np.split(np.array(slopes), [features.dense.shape[1]], axis=1)
    return RulingShift(on_embeddings, on_ngrams, link.basis)


def _logits(soft: Floats, link: Link) -> Floats:
    return link.logits(np.clip(soft, _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
