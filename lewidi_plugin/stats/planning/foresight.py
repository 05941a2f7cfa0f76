"""Predicts a group's label on an item from its colleagues' votes, and from a text model."""

from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, cross_tabulate, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.fingerprints import fingerprints

FOLDS = 5
MAX_FORESEEN_LABELS = 50
#: In a team up to this size, it counts which colleague gave which vote.
MAX_TOLD_APART = 12
#: The variance of the slopes' prior: scikit-learn's C.
STRENGTH = 1.0
#: On a smaller scale, the penalty holds these features back more than the shares of the votes.
_DETAIL_SCALE = 0.5
_LEAST_CHANCE = 1e-3


@dataclass(frozen=True)
class Foresight:
    #: Items × labels. Where the group voted, it is from a fit that did not see the item.
    soft: Floats
    #: The items that the group voted on, and its vote shares.
    is_seen: Mask
    own: Floats
    #: The other groups' vote shares.
    colleagues: Floats

    def error(self, soft: Floats) -> float:
        """The mean squared distance from the group's shares, halved so that 1 is the worst."""
        return float(((soft - self.own)[self.is_seen] ** 2).sum(axis=1).mean() / 2)


def foresee(votes: Votes, group: str, from_text: Floats | None = None) -> Foresight:
    """A logistic regression that starts from "the group labels as its colleagues do".

    Parameters
    ----------
    votes : Votes
    group : str
    from_text : ndarray of shape (n_items, n_labels), optional
        A model's soft labels, each from a fit that did not see the item.

    Returns
    -------
    Foresight
    """
    if len(votes.labels) > MAX_FORESEEN_LABELS:
        raise InputError(f"A group's label is predicted for at most {MAX_FORESEEN_LABELS} labels.")
    own = votes_of_group(votes, group)
    others = votes.where(votes.team.group_codes[votes.annotator] != votes.team.groups.index(group))
    # One more vote with the overall rates keeps every label possible.
    rates = shares(others.counts.sum(axis=0, keepdims=True) + 1)
    offset = np.log(shares(others.counts + rates))
    features = _features(others, from_text)
    targets, is_seen = own.weighted_shares(), own.sizes > 0

    def fitted_on(rows: Mask) -> Floats:
        slopes = _fit(features[rows], offset[rows], targets[rows])
        return np.asarray(scipy.special.softmax(offset + features @ slopes, axis=1))

    soft = fitted_on(is_seen)
    seen = np.flatnonzero(is_seen)
    fold = np.full(len(soft), MISSING)
    fold[seen[np.argsort(fingerprints(votes).items[seen], kind="stable")]] = (
        np.arange(len(seen)) % FOLDS
    )
    for held_out in range(min(FOLDS, len(seen))):
        is_held_out = fold == held_out
        soft[is_held_out] = fitted_on(is_seen & ~is_held_out)[is_held_out]
    return Foresight(soft, is_seen, targets, shares(others.counts))


def votes_of_group(votes: Votes, group: str) -> Votes:
    if group not in votes.by_group:
        raise InputError(
            f"There is no group {group!r}. The groups are {listing(votes.by_group)}; name its "
            "members with --group, or under `groups` in lewidi.toml.",
            anonymous="A plan names a group that the settings lack. Put it back.",
        )
    return votes.by_group[group]


def _features(others: Votes, from_text: Floats | None) -> Floats:
    items, labels = others.counts.shape
    columns = [np.ones((items, 1)), shares(others.counts)]
    if len(others.annotators) <= MAX_TOLD_APART:
        # Votes without an annotator count as those of one more person, who comes first.
        people = len(others.annotators) + 1
        answer = (others.annotator + 1) * labels + others.label
        columns.append(
            cross_tabulate(others.item, answer, (items, people * labels)) * _DETAIL_SCALE
        )
    if from_text is not None:
        logs = np.log(from_text.clip(min=_LEAST_CHANCE))
        columns.append((logs - logs.mean(axis=0)) * _DETAIL_SCALE)
    return np.hstack(columns)


def _fit(features: Floats, offset: Floats, targets: Floats) -> Floats:
    shape = (features.shape[1], targets.shape[1])

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        logs = scipy.special.log_softmax(offset + features @ flat.reshape(shape), axis=1)
        gradient = features.T @ (np.exp(logs) - targets)
        loss = flat @ flat / (2 * STRENGTH) - (targets * logs).sum()
        return float(loss), gradient.ravel() + flat / STRENGTH

    start = np.zeros(shape).ravel()
    found = scipy.optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B")
    return np.asarray(found.x).reshape(shape)
