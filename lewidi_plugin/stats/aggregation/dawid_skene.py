"""Dawid and Skene's (1979) model of annotator error, fitted by EM on sparse matrices."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, distinct, scramble, shares
from lewidi_plugin.data.votes import Votes, require_votes
from lewidi_plugin.errors import InputError, LewidiWarning

MAX_ITERATIONS = 1_000
TOLERANCE = 1e-6
SMOOTHING = 0.01

# Keeps logarithms finite without smoothing. crowd-kit has the same floor.
_LEAST_COUNT = 1e-10


@dataclass(frozen=True)
class DawidSkene:
    #: Items × labels, in the order of `Votes.items` and `Votes.labels`.
    posteriors: Floats
    priors: Floats
    rounds: int
    converged: bool


def dawid_skene(
    votes: Votes,
    max_iter: int = MAX_ITERATIONS,
    tol: float = TOLERANCE,
    smoothing: float = SMOOTHING,
    *,
    anchor: bool = False,
) -> DawidSkene:
    """Estimate each item's true label, trusting each person as far as their votes bear out.

    Each person has a confusion matrix: how often they give each label when the truth is k. Then

        p(truth = k) ∝ prior[k] · Π confusion[annotator][k, vote]

    over the item's votes. Expectation maximisation (EM) starts from the vote shares, and estimates
    the matrices and these posteriors in turn. The model takes a minority's view for error, so
    prefer the scheme `balanced` where people differ for good reasons.

    Parameters
    ----------
    votes : Votes
    max_iter : int, default=1000
        The most rounds of EM.
    tol : float, default=1e-6
        EM stops when no posterior moves by this much. With 0 it runs every round.
    smoothing : float, default=0.01
        Added to each count of a confusion matrix and of the prior. 0 gives the 1979 estimator.
    anchor : bool, default=False
        Whether check items are held at their right answers.

    Returns
    -------
    DawidSkene
        With `posteriors` (items × labels), `priors`, `rounds` and `converged`.

    Warns
    -----
    LewidiWarning
        If EM has not settled after `max_iter` rounds.

    Notes
    -----
    Labels that nobody gave stay at zero. Deleted users have no confusion matrix, so their votes
    are left out, except that an item with no other votes keeps its vote shares.

    References
    ----------
    Dawid and Skene (1979), "Maximum likelihood estimation of observer error-rates using the EM
    algorithm".

    Examples
    --------
    Cai always says "b", so Cai's vote tells nothing.

    >>> import pandas as pd
    >>> from lewidi_plugin import Votes, dawid_skene
    >>> given = {"ana": "aabb", "ben": "aabb", "cai": "bbbb"}
    >>> rows = [(item, name, own[item]) for name, own in given.items() for item in range(4)]
    >>> votes = Votes.from_frame(pd.DataFrame(rows, columns=["item", "annotator", "label"]))
    >>> dawid_skene(votes).posteriors.round(2).tolist()
    [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
    """
    require_votes(votes)
    if not (max_iter >= 1 and tol >= 0 and smoothing >= 0):
        raise InputError("max_iter must be at least 1, and tol and smoothing at least 0.")
    fitted = fit_dawid_skene(votes, max_iter, tol, smoothing, fix_check_items=anchor)
    if tol and not fitted.converged:
        message = f"Dawid-Skene had not settled after {fitted.rounds:,} rounds."
        warnings.warn(message, LewidiWarning, stacklevel=2)
    return fitted


def fit_dawid_skene(
    votes: Votes,
    max_iter: int = MAX_ITERATIONS,
    tol: float = TOLERANCE,
    smoothing: float = SMOOTHING,
    *,
    fix_check_items: bool = False,
    weights: Ints | None = None,
) -> DawidSkene:
    """`dawid_skene` for callers that report non-convergence themselves.

    `weights` says how many items with the same votes each one stands for.
    """
    posteriors = shares(votes.counts)
    priors = np.zeros(len(votes.labels))
    if (votes.annotator == MISSING).all():
        return DawidSkene(posteriors, priors, rounds=0, converged=True)

    patterns = _vote_patterns(votes, fix_check_items)
    em = _ExpectationMaximisation(patterns, smoothing, weights)
    belief = em.start()
    rounds = 0
    converged = False
    while rounds < max_iter and not converged:
        updated = em.step(belief)
        change = np.subtract(belief, updated, out=belief)
        converged = bool(max(change.max(), -change.min()) < tol)
        belief = updated
        rounds += 1

    posteriors[patterns.items] = 0
    posteriors[np.ix_(patterns.items, patterns.labels)] = belief.T[patterns.of_item]
    priors[patterns.labels] = em.label_counts(belief)
    return DawidSkene(posteriors, priors / priors.sum(), rounds, converged)


@dataclass(frozen=True)
class _Patterns:
    """Items with the same votes have the same posterior, and a team gives few such patterns.

    A response is one annotator giving one label: a column of their confusion matrix.
    """

    #: The codes of the items and of the labels that take part, and each such item's pattern.
    items: Ints
    labels: Ints
    of_item: Ints
    #: For each response, its annotator × the number of labels + its label.
    responses: Ints
    #: Patterns × responses: how often each was given.
    given: sparse.csr_array
    #: For each pattern, the label that it is held at, or MISSING.
    fixed_label: Ints


def _vote_patterns(votes: Votes, fix_check_items: bool) -> _Patterns:
    named = votes.annotator != MISSING
    items, item = distinct(votes.item[named])
    check = np.where(fix_check_items, votes.check[items], MISSING)
    labels, _ = distinct(np.concatenate([votes.label[named], check[check != MISSING]]))
    label = np.searchsorted(labels, np.arange(len(votes.labels)))[votes.label[named]]
    responses, response = distinct(votes.annotator[named].astype(np.int64) * len(labels) + label)
    starts = np.concatenate([[0], np.cumsum(np.bincount(item))]).astype(np.int32)
    given = sparse.csr_array((np.ones(len(item)), response, starts), (len(items), len(responses)))

    # An item's pattern is known by the sum of its responses' hashes.
    hashes = scramble(np.arange(1, len(responses) + 1, dtype=np.uint64))[response]
    pattern, _ = pd.factorize(np.add.reduceat(hashes, starts[:-1]) + check.astype(np.uint64))
    example = np.empty(pattern.max() + 1, dtype=int)
    example[pattern] = np.arange(len(pattern))
    fixed = check[example]
    return _Patterns(
        items=items,
        labels=labels,
        of_item=pattern,
        responses=responses,
        given=given[example],
        fixed_label=np.where(fixed == MISSING, MISSING, np.searchsorted(labels, fixed)),
    )


class _ExpectationMaximisation:
    """A belief is labels × patterns, because numpy reduces fastest along the long axis."""

    def __init__(self, patterns: _Patterns, smoothing: float, weights: Ints | None) -> None:
        labels = len(patterns.labels)
        self._smoothing = smoothing
        self._given = patterns.given
        own_weights = None if weights is None else weights[patterns.items]
        self._pattern_sizes = np.bincount(patterns.of_item, own_weights).astype(float)
        self._received = (sparse.diags_array(self._pattern_sizes) @ patterns.given).T
        _, self._annotator = distinct(patterns.responses // labels)
        self._first_response = np.flatnonzero(np.diff(self._annotator, prepend=-1))
        # The labels that a person never gave have no response, but their smoothing counts.
        self._unseen = smoothing * (labels - np.bincount(self._annotator))[:, None]
        self._label_of = sparse.eye_array(labels, format="csr")[patterns.responses % labels]
        self._fixed = np.flatnonzero(patterns.fixed_label != MISSING)
        self._fixed_label = patterns.fixed_label[self._fixed]

    def start(self) -> Floats:
        return self._with_fixed_labels(shares((self._given @ self._label_of).toarray()).T.copy())

    def step(self, belief: Floats) -> Floats:
        # Maximisation: responses × true labels, the entries of the confusion matrices.
        counts = self._received @ belief.T
        counts += self._smoothing
        np.maximum(counts, _LEAST_COUNT, out=counts)
        totals = np.add.reduceat(counts, self._first_response) + self._unseen
        counts /= totals[self._annotator]
        log_confusion = np.log(counts, out=counts)
        log_prior = np.log(self.label_counts(belief))
        # Expectation: a softmax over the labels, in place.
        updated = np.add((self._given @ log_confusion).T, log_prior[:, None], order="C")
        updated -= updated.max(axis=0)
        np.exp(updated, out=updated)
        updated /= updated.sum(axis=0)
        return self._with_fixed_labels(updated)

    def label_counts(self, belief: Floats) -> Floats:
        counts: Floats = belief @ self._pattern_sizes + self._smoothing
        return np.maximum(counts, _LEAST_COUNT)

    def _with_fixed_labels(self, belief: Floats) -> Floats:
        belief[:, self._fixed] = 0
        belief[self._fixed_label, self._fixed] = 1
        return belief
