"""One number for each item's soft label: how split it is, and where its middle lies."""

import math
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import ROUNDING_ERROR, Floats, divide, row_sums, shares
from lewidi_plugin.data.votes import Votes


@dataclass(frozen=True)
class Centres:
    mean: Floats
    median: Floats


def vote_entropy(votes: Votes) -> Floats:
    """How evenly each item's votes are spread: −Σ p log p ÷ log(labels), for vote shares p.

    Returns
    -------
    ndarray of shape (n_items,)
        0 where all agree, and 1 where every label has the same share.
    """
    # Shares take few different values. math.log gives the same last digit on every processor.
    different, places = np.unique(shares(votes.counts), return_inverse=True)
    terms = np.array([-share * math.log(share) if share else 0.0 for share in different.tolist()])
    entropy = row_sums(terms[places].reshape(votes.counts.shape))
    return divide(entropy, np.log(max(votes.label_set.choices, 2)))


def vote_spread(votes: Votes) -> Floats:
    """On an ordered scale, the standard deviation of each item's votes ÷ half the scale's range.

    Returns
    -------
    ndarray of shape (n_items,)
        0 where all agree, and 1 where half the votes are at each end.
    """
    numbers, weights = votes.label_set.numbers, shares(votes.counts)
    deviations = numbers - (weights @ numbers)[:, None]
    half_range = np.ptp(numbers) / 2 if len(numbers) else 0.0
    return divide(np.sqrt(row_sums(weights * deviations**2)), half_range, 0.0)


def centres(weights: Floats, numbers: Floats) -> Centres:
    """The mean and the median of each item on an ordered scale.

    Parameters
    ----------
    weights : ndarray of shape (n_items, n_labels)
        Counts of votes, or probabilities.
    numbers : ndarray of shape (n_labels,)
        The labels' values, in rising order.

    Returns
    -------
    Centres
        Where exactly half the weight lies on either side of a gap, the median is its middle.
    """
    running = np.cumsum(shares(weights), axis=1)
    lower = (running < 0.5 - ROUNDING_ERROR).sum(axis=1)
    upper = (running < 0.5 + ROUNDING_ERROR).sum(axis=1)
    return Centres(
        mean=weights @ numbers / row_sums(weights),
        median=(numbers[lower] + numbers[upper]) / 2,
    )


def typical_distance(votes: Votes) -> float:
    """On a scale, the root mean square of the differences between two votes on an item."""
    own = votes.label_set.numbers[votes.label]
    means = np.bincount(votes.item, own) / votes.sizes
    return float(np.sqrt(2 * ((own - means[votes.item]) ** 2).sum() / (votes.sizes - 1).sum()))
