"""Whether someone's votes stand out from the other votes on the same items.

If all label alike, any of an item's votes could as well be theirs. That gives each sum its mean,
variance and skew under chance, however uneven the coverage is.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, ROUNDING_ERROR, Floats, Ints, Mask, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.claims import FALSE_CLAIMS

#: Nobody is named on fewer shared votes.
MIN_VOTES = 20
#: To be named as outvoted, it must happen this many times as often as chance has it.
LEAST_OUTVOTING = 1.2
#: To be named for rating higher or lower, it must be by this many standard deviations of the votes.
LEAST_LEANING = 0.2
MAX_NAMED = 20

_LEAST_SKEW = 0.05


@dataclass(frozen=True)
class Outvoted:
    #: Each person's or group's votes on shared items, and how many of them were outvoted.
    votes: Floats
    lost: Floats
    #: Those to whom that happens beyond chance, the most often first.
    named: list[int]


def above_its_item(values: Floats, item: Ints) -> Mask:
    """The votes whose value is above the mean of their item's."""
    means = divide(np.bincount(item, values), np.bincount(item))
    return np.asarray(values > means[item] + ROUNDING_ERROR)


def outvoted(item: Ints, who: Ints, is_lost: Mask, size: int) -> Outvoted:
    """All arrays have an entry for each vote. `who` is its author's or its group's code."""
    votes, excess, p = _above_the_others(item, who, is_lost.astype(float), size, step=1)
    lost = _sums(who, is_lost.astype(float), size)
    is_tested = votes >= MIN_VOTES
    stands_out = is_tested & (p * is_tested.sum() < FALSE_CLAIMS)
    stands_out &= lost >= LEAST_OUTVOTING * (lost - excess)
    order = np.argsort(-divide(lost, votes, 0.0), kind="stable")
    return Outvoted(votes, lost, order[stands_out[order]].tolist())


def leanings(votes: Votes) -> dict[str, float]:
    """By person who rates higher or lower than their colleagues, by how much.

    One harsh person makes all others look lenient, so each is set aside once they are named.
    """
    numbers, size = votes.label_set.numbers[votes.label], len(votes.annotators)
    step = float(np.diff(np.unique(numbers)).min(initial=np.ptp(numbers)))
    kept, found = np.ones(len(votes), dtype=bool), dict[str, float]()
    while size and len(found) < MAX_NAMED:
        item, who, own = votes.item[kept], votes.annotator[kept], numbers[kept]
        shared, _, higher = _above_the_others(item, who, own, size, step)
        p = 2 * np.minimum(higher, _above_the_others(item, who, -own, size, step)[2])
        others = np.bincount(item)[item] - 1
        above = divide(own * (others + 1) - np.bincount(item, own)[item], others, 0.0)
        mean = divide(_sums(who, above, size), shared, 0.0)
        is_tested = shared >= MIN_VOTES
        stands_out = is_tested & (p * is_tested.sum() < FALSE_CLAIMS)
        stands_out &= np.abs(mean) >= LEAST_LEANING * numbers.std()
        if not stands_out.any():
            break
        person = int(np.where(stands_out, np.abs(mean) * np.sqrt(shared), 0).argmax())
        found[votes.annotators[person]] = float(mean[person])
        kept &= votes.annotator != person
    return found


def _above_the_others(
    item: Ints, who: Ints, values: Floats, size: int, step: float
) -> tuple[Floats, Floats, Floats]:
    """Each one's shared votes, how far their values add up above their items' means, and the chance
    of that. `step` is the least by which a sum can move."""
    sizes = np.bincount(item)[item]

    def item_mean(own: Floats) -> Floats:
        return np.asarray(np.bincount(item, own)[item] / sizes)

    centred = values - item_mean(values)
    excess, variance, third = (
        _sums(who, own, size) for own in (centred, item_mean(centred**2), item_mean(centred**3))
    )
    z = (excess - step / 2) / np.sqrt(variance + ROUNDING_ERROR)
    # A gamma distribution of the same skew stands for the sum's.
    shape = 4 / np.maximum(divide(third, variance**1.5, 0.0), _LEAST_SKEW) ** 2
    p = scipy.special.gammaincc(shape, np.maximum(shape + z * np.sqrt(shape), 0))
    return _sums(who, (sizes > 1).astype(float), size), excess, p


def _sums(who: Ints, values: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(who - MISSING, values, size + 1)[1:], dtype=float)
