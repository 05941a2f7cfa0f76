"""`ensemble`: one logistic regression for each annotator (Yogarajan et al.)."""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.examples import FOLDS, Examples
from lewidi_plugin.models.learners import best_strength, fit_logistic, logistic_probabilities
from lewidi_plugin.models.text.features import Features, Matrix

#: A person becomes a member with this many votes on items with a text.
MIN_MEMBER_VOTES = 10


@dataclass(frozen=True)
class Ensemble:
    #: Members × labels × (columns + 1). The last column is the intercept.
    coefficients: Floats
    #: For each member, how many votes it learnt from.
    sizes: Floats

    def members(self, features: Features, multiple: bool) -> Floats:
        """Members × texts × labels."""
        x, members = _matrix(features), zip(self.coefficients, self.sizes, strict=True)
        return np.array([logistic_probabilities(x, own, size) for own, size in members])


def fit_ensemble(examples: Examples, features: Features, hold_out: bool) -> list[Ensemble]:
    """The ensemble of all votes, and with `hold_out` one more without each fold."""
    x, labels = _matrix(features), len(examples.votes.labels)
    own = [examples.member == member for member in range(len(examples.members))]
    lessons = [(examples.row[votes], examples.label[votes]) for votes in own]
    strengths = [best_strength(x[rows], y, labels) for rows, y in lessons]

    def without(fold: int) -> Ensemble:
        kept = [(r[examples.fold[r] != fold], y[examples.fold[r] != fold]) for r, y in lessons]
        fits = [fit_logistic(x[r], y, c, labels) for (r, y), c in zip(kept, strengths, strict=True)]
        return Ensemble(np.array(fits, np.float32), np.array([len(y) for _, y in kept], np.float32))

    return [without(fold) for fold in range(-1, FOLDS if hold_out else 0)]


def majority(members: Floats, shares: Floats, soft: Floats) -> Ints:
    """The weighted majority of the members' labels. Of two with equal votes, the more probable."""
    votes = np.tensordot(shares, np.eye(members.shape[2])[members.argmax(axis=2)], axes=1)
    leading = votes >= votes.max(axis=1, keepdims=True) - 1e-9
    winners: Ints = np.where(leading, soft, -1).argmax(axis=1)
    return winners


def _matrix(features: Features) -> Matrix:
    return features.sentence if features.sentence.shape[1] else features.tfidf
