"""95% intervals from a seeded bootstrap over items.

Every coefficient is a function of sums over items. `Bootstrap.totals` gives those sums with one
column for each replicate, the data itself first, so one formula yields a value and its interval.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.fingerprints import fingerprints

REPLICATES = 1_000
#: The share of the replicates that lies beyond each end of an interval.
TAIL = 0.025
#: How many standard errors that is on a normal curve.
Z_95 = 1.959963984540054

#: More items than this are dealt at random into this many blocks, which are resampled in their
#: place. Random blocks of independent items are independent too, and the cost stops growing.
MAX_BLOCKS = 1_000

#: Beyond this many sums at once, only enough replicates are drawn for a standard error.
MAX_SUMS = 10_000
FEW_REPLICATES = 20

#: A table of sums × blocks is multiplied as a dense one if it has at most this many cells a value.
_CELLS_PER_VALUE = 30


@dataclass(frozen=True)
class Estimate:
    """A coefficient with its 95% interval. What is undefined is None, and `why` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    why: str | None = None


class Bootstrap:
    """Resamples the items that have `least_votes` or more votes."""

    def __init__(self, votes: Votes, least_votes: int = 2) -> None:
        items = np.flatnonzero(votes.sizes >= least_votes)
        items = items[np.argsort(fingerprints(votes).items[items], kind="stable")]
        blocks = max(1, min(len(items), MAX_BLOCKS))
        random = np.random.default_rng(0)
        self._block_of = np.zeros(len(votes.items), dtype=np.int32)
        self._block_of[items] = random.permutation(len(items)) % blocks
        drawn = random.integers(blocks, size=blocks * REPLICATES)
        replicate = np.tile(np.arange(1, REPLICATES + 1), blocks)
        #: Blocks × replicates: how often each block was drawn.
        self._draws = cross_tabulate(drawn, replicate, (blocks, REPLICATES + 1))
        self._draws[:, 0] = 1

    def totals(self, item: Ints, into: Ints, size: int, values: Floats | None = None) -> Floats:
        """Add each value, which belongs to an item, into one of `size` sums: sums × replicates."""
        draws = self._draws_for(size)
        block = self._block_of[item]
        shape = (size, len(draws))
        if size <= MAX_SUMS and size * len(draws) <= len(item) * _CELLS_PER_VALUE:
            return cross_tabulate(into, block, shape, values) @ draws
        if values is None:
            values = np.ones(len(item))
        totals: Floats = sparse.coo_array((values, (into, block)), shape) @ draws
        return totals

    def counts_in_parts(self, item: Ints, into: Ints, parts: Sequence[slice]) -> Iterator[Floats]:
        """The rows of `totals` without values, a part at a time. The last part ends the rows."""
        size = parts[-1].stop
        draws = self._draws_for(size)
        ones = np.ones(len(item), dtype=np.int32)
        by_block = sparse.csr_array((ones, (into, self._block_of[item])), (size, len(draws)))
        for part in parts:
            yield by_block[part] @ draws

    def total(self, item: Ints, values: Floats | None = None) -> Floats:
        """One sum over items, for each replicate."""
        total: Floats = self.totals(item, np.zeros_like(item), 1, values)[0]
        return total

    def _draws_for(self, sums: int) -> Floats:
        return self._draws[:, : columns_for(sums)]


def columns_for(sums: int) -> int:
    """How many columns the totals of so many sums have: the data's, and one for each replicate."""
    return 1 + (REPLICATES if sums <= MAX_SUMS else FEW_REPLICATES)


def estimates(
    replicates: Floats, items: Floats, why: str, *, recentre: bool = False, bound: float = 1.0
) -> list[Estimate]:
    """Values with their 95% intervals.

    An interval runs between the 2.5th and the 97.5th percentile of the replicates. From few
    replicates, it is the value ± t · their standard deviation.

    Parameters
    ----------
    replicates : ndarray of shape (n_values, 1 + n_replicates)
        The first column is of the data itself. NaN means undefined.
    items : ndarray of shape (n_values,)
        How many items each value rests on.
    why : str
        The reason to give for a value that is undefined.
    recentre : bool, default=False
        Whether to shift a percentile interval by the bootstrap's bias.
    bound : float, default=1.0
        The largest size that a value can have.

    Returns
    -------
    list of Estimate
    """
    values = replicates[:, 0]
    # Sorting puts NaN last.
    drawn = np.sort(replicates[:, 1:], axis=1)
    defined = np.isfinite(drawn).sum(axis=1)
    if drawn.shape[1] == REPLICATES:
        bias = _quantiles(drawn, defined, 0.5) - values if recentre else 0.0
        lows = _quantiles(drawn, defined, TAIL) - bias
        highs = _quantiles(drawn, defined, 1 - TAIL) - bias
    else:
        margin = _t_margins(drawn, defined)
        lows = values - margin
        highs = values + margin
    lows = np.minimum(np.maximum(lows, -bound), values)
    highs = np.maximum(np.minimum(highs, bound), values)
    has_interval = (items >= 2) & (defined * 2 >= drawn.shape[1])

    def one(value: float, low: float, high: float, with_interval: bool) -> Estimate:
        if not math.isfinite(value):
            return Estimate(None, why=why)
        if not with_interval:
            return Estimate(value, why="too few items for an interval")
        return Estimate(value, low, high)

    return list(map(one, values.tolist(), lows.tolist(), highs.tolist(), has_interval.tolist()))


def estimate(replicates: Floats, items: float, why: str, *, recentre: bool = False) -> Estimate:
    """As `estimates`, for one value."""
    return estimates(replicates[None], np.array([items]), why, recentre=recentre)[0]


def margin_of_mean(values: Floats, tail: float = TAIL) -> float:
    """Half the width of Student's interval, from two values or more."""
    error = values.std(ddof=1) / np.sqrt(len(values))
    return float(scipy.special.stdtrit(len(values) - 1, 1 - tail) * error)


def _quantiles(sorted_rows: Floats, defined: Ints, share: float) -> Floats:
    position = np.rint(share * np.maximum(defined - 1, 0)).astype(int)
    return np.take_along_axis(sorted_rows, position[:, None], axis=1)[:, 0]


def _t_margins(rows: Floats, defined: Ints) -> Floats:
    mean = divide(np.nansum(rows, axis=1), defined)
    variance = divide(np.nansum((rows - mean[:, None]) ** 2, axis=1), defined - 1)
    margins: Floats = scipy.special.stdtrit(np.maximum(defined - 1, 1), 1 - TAIL) * np.sqrt(
        np.abs(variance)
    )
    return margins
