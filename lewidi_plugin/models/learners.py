"""The paper's two classifiers on hard labels, tuned by inner two-fold cross-validation."""

import warnings
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.examples import smoothed
from lewidi_plugin.models.text.features import Matrix

#: What tuning tries: C, the inverse of the regularisation strength, and a forest's smallest leaf.
STRENGTHS = (0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 1000.0)
LEAF_SIZES = (1, 5)
TREES = 100

# The logit of a label that was never seen.
_NEVER = -50.0
_MAX_ITERATIONS = 300
_MAX_ROTATED_ROWS = 1_500
_LEAST_EIGENVALUE = 1e-8

#: From features, their labels, the number of labels and new features to the latter's probabilities.
Learner = Callable[[Matrix, Ints, int, Matrix], Floats]


def logistic_regression(x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    if 0 < len(y) < min(x.shape[1], _MAX_ROTATED_ROWS):
        x, new = _in_span_of_rows(x, new)
    return _logistic(best_strength(x, y, labels), x, y, labels, new)


def random_forest(x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    leaf_size = _tuned(_forest, LEAF_SIZES, x, y, labels)
    return _forest(leaf_size, x, y, labels, new)


def best_strength(x: Matrix, y: Ints, labels: int) -> float:
    return _tuned(_logistic, STRENGTHS, x, y, labels)


def fit_logistic(x: Matrix, y: Ints, strength: float, labels: int) -> Floats:
    """Labels × (columns + 1). The last column is the intercept."""
    from sklearn.linear_model import LogisticRegression

    coefficients = np.zeros((labels, x.shape[1] + 1))
    coefficients[:, -1] = _NEVER
    seen, counts = np.unique(y, return_counts=True)
    if len(seen) < 2 or not x.shape[1]:
        coefficients[seen, -1] = np.log(counts)
        return coefficients
    # This is the same as setting C, which scikit-learn 1.10 deprecates.
    weights = np.full(len(y), strength)
    # A fit that is not quite converged, or has few votes for each label, still serves.
    with warnings.catch_warnings(action="ignore"):
        fitted = LogisticRegression(max_iter=_MAX_ITERATIONS).fit(x, y, weights)
    # For two labels, scikit-learn gives only the second one's row. The first one's is zero.
    coefficients[seen, -1] = 0
    with_a_row = seen[-len(fitted.coef_) :]
    coefficients[with_a_row] = np.column_stack([fitted.coef_, fitted.intercept_])
    return coefficients


def logistic_probabilities(x: Matrix, coefficients: Floats, votes: float) -> Floats:
    logits = x @ coefficients[:, :-1].T + coefficients[:, -1]
    return _with_even_vote(scipy.special.softmax(logits, axis=1), votes)


def _in_span_of_rows(x: Matrix, new: Matrix) -> tuple[Floats, Floats]:
    """With no more columns than `x` has rows. The penalised slopes lie in that span, so the fit
    is the same, and many times faster."""
    products = [part.astype(float) @ x.T.astype(float) for part in (x, new)]
    own, with_new = (one.toarray() if scipy.sparse.issparse(one) else one for one in products)
    values, vectors = np.linalg.eigh(own)
    kept = values > _LEAST_EIGENVALUE
    rotation = vectors[:, kept] / np.sqrt(values[kept])
    return own @ rotation, with_new @ rotation


def _with_even_vote(soft: Floats, votes: float) -> Floats:
    """Mixed with one evenly spread vote, so that no label is ever impossible."""
    return smoothed(soft, votes, multiple=False)


def _logistic(strength: float, x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    return logistic_probabilities(new, fit_logistic(x, y, strength, labels), len(y))


def _forest(leaf_size: float, x: Matrix, y: Ints, labels: int, new: Matrix) -> Floats:
    from sklearn.ensemble import RandomForestClassifier

    if len(np.unique(y)) < 2 or not x.shape[1]:
        # With nothing to split on, this gives the labels' rates.
        return _logistic(1.0, x, y, labels, new)
    with warnings.catch_warnings(action="ignore"):
        forest = RandomForestClassifier(TREES, min_samples_leaf=int(leaf_size), random_state=0)
        of_seen_labels = forest.fit(x, y).predict_proba(new)
    return _with_even_vote(of_seen_labels @ np.eye(labels)[forest.classes_], len(y))


def _tuned(
    learner: Callable[[float, Matrix, Ints, int, Matrix], Floats],
    values: Sequence[float],
    x: Matrix,
    y: Ints,
    labels: int,
) -> float:
    """The value with the least log loss. The halves are stratified, even by a label seen once."""
    shuffled = np.random.default_rng(0).permutation(len(y))
    by_label = shuffled[np.argsort(y[shuffled], kind="stable")]
    first, second = by_label[0::2], by_label[1::2]

    def loss(value: float) -> float:
        total = 0.0
        for kept, held in ((first, second), (second, first)):
            soft = learner(value, x[kept], y[kept], labels, x[held])
            total -= np.log(soft[np.arange(len(held)), y[held]]).sum()
        return total

    return min(values, key=loss)
