"""One logistic regression for each annotator (Yogarajan et al.), combined by group weights."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from lewidi_plugin.arrays import Floats, Ints

#: The values of C, the inverse of the regularisation strength, that tuning tries.
STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)

# The logit of a label that a member never saw.
_NEVER = -50.0


@dataclass(frozen=True)
class Member:
    """One person's training data: rows of the embedding matrix, and their labels."""

    name: str
    rows: Ints
    labels: Ints


@dataclass(frozen=True)
class Ensemble:
    #: Members × labels × (dimensions + 1). The last column is the intercept.
    coefficients: Floats
    #: For each member, its share of the vote and how many labels it learnt from.
    weights: Floats
    sizes: Floats

    def member_probabilities(self, embeddings: Floats) -> Floats:
        """Members × texts × labels."""
        return np.array(
            [
                _probabilities(embeddings, c, n)
                for c, n in zip(self.coefficients, self.sizes, strict=True)
            ]
        )

    def combine(self, members: Floats) -> tuple[Floats, Ints]:
        """The weighted mean of the probabilities, and the weighted majority of the members' labels.
        Of labels with equal votes, the more probable wins."""
        soft = np.tensordot(self.weights, members, axes=1)
        votes = np.tensordot(self.weights, np.eye(members.shape[2])[members.argmax(axis=2)], axes=1)
        leading = votes >= votes.max(axis=1, keepdims=True) - 1e-9
        return soft, np.where(leading, soft, -1).argmax(axis=1)


def fit_ensemble(
    embeddings: Floats,
    members: Sequence[Member],
    strengths: Sequence[float],
    weights: Floats,
    labels: int,
) -> Ensemble:
    fits = [
        _fit(embeddings[member.rows], member.labels, strength, labels)
        for member, strength in zip(members, strengths, strict=True)
    ]
    sizes = np.array([len(member.rows) for member in members], dtype=float)
    return Ensemble(np.array(fits, dtype=np.float32), weights, sizes)


def tune(embeddings: Floats, member: Member, labels: int) -> float:
    """The C with the least log loss in stratified two-fold cross-validation."""
    shuffled = np.random.default_rng(0).permutation(len(member.rows))
    order = shuffled[np.argsort(member.labels[shuffled], kind="stable")]
    halves = [(embeddings[member.rows[h]], member.labels[h]) for h in (order[::2], order[1::2])]

    def loss(strength: float) -> float:
        total = 0.0
        for (x, y), (held_x, held_y) in (halves, halves[::-1]):
            predicted = _probabilities(held_x, _fit(x, y, strength, labels), len(y))
            total -= np.log(predicted[np.arange(len(held_y)), held_y]).sum()
        return total

    return min(STRENGTHS, key=loss)


def _fit(x: Floats, y: Ints, strength: float, labels: int) -> Floats:
    from sklearn.linear_model import LogisticRegression

    coefficients = np.zeros((labels, x.shape[1] + 1))
    coefficients[:, -1] = _NEVER
    seen = np.unique(y)
    coefficients[seen, -1] = 0
    if len(seen) > 1:
        # A fit that is not quite converged, or has few votes for each label, still serves.
        with warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(C=strength, max_iter=300).fit(x, y)
        # For two labels, scikit-learn gives only the second one's row.
        coefficients[seen[-len(fitted.coef_) :]] = np.c_[fitted.coef_, fitted.intercept_]
    return coefficients


def _probabilities(x: Floats, coefficients: Floats, size: float) -> Floats:
    """Mixed with one evenly spread vote, so that no label is ever impossible."""
    fitted: Floats = special.softmax(x @ coefficients[:, :-1].T + coefficients[:, -1], axis=1)
    return (fitted * size + 1 / len(coefficients)) / (size + 1)
