"""Dawid and Skene's (1979) model of annotator error, fitted by EM on sparse matrices."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lewidi_plugin.arrays import MISSING, Floats, Ints, cross_tabulate, shares
from lewidi_plugin.errors import InputError, LewidiWarning
from lewidi_plugin.votes import Votes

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
    items, item = _in_use(votes.item[named])
    anchored = np.flatnonzero((votes.check[items] != MISSING) & anchor)
    labels, codes = _in_use(np.r_[votes.label[named], votes.check[items[anchored]]])
    label, answer = codes[: len(item)], codes[len(item) :]

    # A response is one annotator giving one label: a column of their confusion matrix.
    responses, response = _in_use(votes.annotator[named].astype(np.int64) * len(labels) + label)
    starts = np.r_[0, np.cumsum(np.bincount(item))].astype(np.int32)
    given = sparse.csr_array((np.ones(len(item)), response, starts), (len(items), len(responses)))
    _, owner = _in_use(responses // len(labels))
    first_response = np.flatnonzero(np.diff(owner, prepend=-1))
    unseen = smoothing * (len(labels) - np.bincount(owner))[:, None]

    def held(belief: Floats) -> Floats:
        belief[:, anchored] = 0
        belief[answer, anchored] = 1
        return belief

    # Beliefs are labels × items, because numpy reduces fastest along the long axis.
    belief = held(shares(cross_tabulate(item, label, (len(items), len(labels)))).T.copy())
    rounds, converged = 0, False
    while rounds < max_iter and not converged:
        counts = np.maximum(given.T @ belief.T + smoothing, _LEAST_COUNT)
        confusion = counts / (np.add.reduceat(counts, first_response) + unseen)[owner]
        prior = np.maximum(belief.sum(axis=1) + smoothing, _LEAST_COUNT)
        updated = np.add((given @ np.log(confusion)).T, np.log(prior)[:, None], order="C")
        updated -= updated.max(axis=0)
        np.exp(updated, out=updated)
        updated /= updated.sum(axis=0)
        belief -= held(updated)
        converged = bool(max(belief.max(), -belief.min()) < tol)
        belief, rounds = updated, rounds + 1

    posteriors[items] = 0
    posteriors[np.ix_(items, labels)] = belief.T
    priors[labels] = belief.sum(axis=1) + smoothing
    return DawidSkene(posteriors, priors / priors.sum(), rounds, converged)


def _in_use(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes, and each code's place among them."""
    used = np.bincount(codes) > 0
    return np.flatnonzero(used), (np.cumsum(used, dtype=np.int32) - 1)[codes]
