"""Dawid and Skene's (1979) model of annotator error, fitted by EM on sparse matrices."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, distinct, scramble, shares
from lewidi_plugin.data.votes import Votes, require_votes
from lewidi_plugin.errors import InputError, LewidiWarning

MAX_ROUNDS = 1_000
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
    max_iter: int = MAX_ROUNDS,
    tol: float = TOLERANCE,
    smoothing: float = SMOOTHING,
    *,
    anchor: bool = False,
) -> DawidSkene:
    """The posterior of each item's label: p(k) ∝ prior[k] · Π confusion[annotator][k, vote].

    EM starts from the vote shares and stops when no posterior moves by `tol`; with 0 it runs all
    `max_iter` rounds. `smoothing` is added to each confusion and prior count; 0 gives the 1979
    estimator. With `anchor`, check items are held at their right answers.

    Labels that nobody gave stay at zero. Deleted users have no confusion matrix, so their votes
    are left out, except that an item with no other votes keeps its vote shares.
    """
    require_votes(votes)
    if max_iter < 1 or not tol >= 0 or not smoothing >= 0:
        raise InputError("max_iter must be at least 1, and tol and smoothing at least 0.")
    fitted = fit_dawid_skene(votes, max_iter, tol, smoothing, anchor=anchor)
    if tol and not fitted.converged:
        message = f"Dawid-Skene had not settled after {fitted.rounds:,} rounds."
        warnings.warn(message, LewidiWarning, stacklevel=2)
    return fitted


def fit_dawid_skene(
    votes: Votes,
    max_iter: int = MAX_ROUNDS,
    tol: float = TOLERANCE,
    smoothing: float = SMOOTHING,
    *,
    anchor: bool = False,
) -> DawidSkene:
    """`dawid_skene` for callers that report non-convergence themselves."""
    posteriors, priors = shares(votes.counts), np.zeros(len(votes.labels))
    named = votes.annotator != MISSING
    if not named.any():
        return DawidSkene(posteriors, priors, 0, True)
    items, item = distinct(votes.item[named])
    check = np.where(anchor, votes.check[items], MISSING)
    labels, _ = distinct(np.r_[votes.label[named], check[check != MISSING]])
    label = np.searchsorted(labels, np.arange(len(votes.labels)))[votes.label[named]]
    # A response is one annotator giving one label: a column of their confusion matrix.
    responses, response = distinct(votes.annotator[named].astype(np.int64) * len(labels) + label)
    starts = np.r_[0, np.cumsum(np.bincount(item))].astype(np.int32)
    given = sparse.csr_array((np.ones(len(item)), response, starts), (len(items), len(responses)))

    # Items with the same responses have the same posterior, and a team gives few such patterns.
    marks = scramble(np.arange(1, len(responses) + 1, dtype=np.uint64))[response]
    pattern, _ = pd.factorize(np.add.reduceat(marks, starts[:-1]) + check.astype(np.uint64))
    example = np.empty(pattern.max() + 1, dtype=int)
    example[pattern] = np.arange(len(pattern))
    model = _Patterns(
        given[example],
        np.bincount(pattern).astype(float),
        responses,
        np.where(check[example] == MISSING, MISSING, np.searchsorted(labels, check[example])),
        len(labels),
        smoothing,
    )
    belief, rounds, converged = model.start(), 0, False
    while rounds < max_iter and not converged:
        updated = model.step(belief)
        belief -= updated
        converged = bool(max(belief.max(), -belief.min()) < tol)
        belief, rounds = updated, rounds + 1

    posteriors[items] = 0
    posteriors[np.ix_(items, labels)] = belief.T[pattern]
    priors[labels] = model.label_counts(belief)
    return DawidSkene(posteriors, priors / priors.sum(), rounds, converged)


class _Patterns:
    """EM over distinct patterns of responses. A belief is labels × patterns, because numpy
    reduces fastest along the long axis."""

    def __init__(
        self,
        given: sparse.csr_array,
        items: Floats,
        responses: Ints,
        answers: Ints,
        labels: int,
        smoothing: float,
    ) -> None:
        self._given, self._items, self._smoothing = given, items, smoothing
        self._received = (sparse.diags_array(items) @ given).T
        _, self._owner = distinct(responses // labels)
        self._first_response = np.flatnonzero(np.diff(self._owner, prepend=-1))
        self._unseen = smoothing * (labels - np.bincount(self._owner))[:, None]
        self._label_of = np.equal.outer(responses % labels, np.arange(labels)).astype(float)
        self._anchored = np.flatnonzero(answers != MISSING)
        self._answers = answers[self._anchored]

    def start(self) -> Floats:
        return self._held(shares(self._given @ self._label_of).T.copy())

    def step(self, belief: Floats) -> Floats:
        counts = np.maximum(self._received @ belief.T + self._smoothing, _LEAST_COUNT)
        totals = np.add.reduceat(counts, self._first_response) + self._unseen
        evidence = self._given @ np.log(counts / totals[self._owner])
        updated = np.add(evidence.T, np.log(self.label_counts(belief))[:, None], order="C")
        updated -= updated.max(axis=0)
        np.exp(updated, out=updated)
        updated /= updated.sum(axis=0)
        return self._held(updated)

    def label_counts(self, belief: Floats) -> Floats:
        return np.maximum(belief @ self._items + self._smoothing, _LEAST_COUNT)

    def _held(self, belief: Floats) -> Floats:
        belief[:, self._anchored] = 0
        belief[self._answers, self._anchored] = 1
        return belief
