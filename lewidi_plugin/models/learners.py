"""The paper's two classifiers on hard labels, tuned by inner two-fold cross-validation."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy import special

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.text.features import Matrix

#: What tuning tries: C, the inverse of the regularisation strength, and a forest's smallest leaf.
STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
LEAF_SIZES = (1, 5)
TREES = 100

# The logit of a label that was never seen.
_NEVER = -50.0

#: From features, their labels, the number of labels and new features to the latter's probabilities.
Learner = Callable[[Matrix, Ints, int, Matrix], Floats]


def logistic_regression(x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    return _logistic(best_strength(x, y, labels), x, y, labels, new)


def random_forest(x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    return _forest(_tuned(_forest, LEAF_SIZES, x, y, labels), x, y, labels, new)


def best_strength(x: Matrix, y: Ints, labels: int) -> float:
    return _tuned(_logistic, STRENGTHS, x, y, labels)


def fit_logistic(x: Matrix, y: Ints, strength: float, labels: int) -> Floats:
    """Labels × (columns + 1). The last column is the intercept."""
    from sklearn.linear_model import LogisticRegression

    coefficients = np.zeros((labels, x.shape[1] + 1))
    coefficients[:, -1] = _NEVER
    seen, counts = np.unique(y, return_counts=True)
    coefficients[seen, -1] = np.log(counts)
    if len(seen) > 1 and x.shape[1]:
        # A fit that is not quite converged, or has few votes for each label, still serves.
        with warnings.catch_warnings(action="ignore"):
            fitted = LogisticRegression(C=strength, max_iter=300).fit(x, y)
        # For two labels, scikit-learn gives only the second one's row.
        coefficients[seen, -1] = 0
        coefficients[seen[-len(fitted.coef_) :]] = np.c_[fitted.coef_, fitted.intercept_]
    return coefficients


def logistic_probabilities(x: Matrix, coefficients: Floats, votes: float) -> Floats:
    logits = x @ coefficients[:, :-1].T + coefficients[:, -1]
    return with_even_vote(special.softmax(logits, axis=1), votes)


def with_even_vote(probabilities: Floats, votes: float) -> Floats:
    """Mixed with one evenly spread vote, so that no label is ever impossible."""
    mixed: Floats = (probabilities * votes + 1 / probabilities.shape[1]) / (votes + 1)
    return mixed


def _logistic(strength: float, x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    return logistic_probabilities(new, fit_logistic(x, y, strength, labels), len(y))


def _forest(leaf_size: float, x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    from sklearn.ensemble import RandomForestClassifier

    if len(np.unique(y)) < 2 or not x.shape[1]:
        return _logistic(1.0, x, y, labels, new)
    with warnings.catch_warnings(action="ignore"):
        forest = RandomForestClassifier(TREES, min_samples_leaf=int(leaf_size), random_state=0)
        found = forest.fit(x, y).predict_proba(new)
    return with_even_vote(found @ np.eye(labels)[forest.classes_], len(y))


def _tuned(
    learner: Callable[[float, Matrix, Ints, int, Matrix], Floats],
    values: Sequence[float],
    x: Matrix,
    y: Ints,
    labels: int,
) -> float:
    """The value with the least log loss. The halves are stratified, even by a label seen once."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    order = shuffled[np.argsort(y[shuffled], kind="stable")]
    halves = [(x[order[start::2]], y[order[start::2]]) for start in (0, 1)]

    def loss(value: float) -> float:
        total, fit = 0.0, partial(learner, value)
        for kept, (held_x, held_y) in (halves, halves[::-1]):
            total -= np.log(fit(*kept, labels, held_x)[np.arange(len(held_y)), held_y]).sum()
        return total

    return min(values, key=loss)
