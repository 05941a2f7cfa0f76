"""95% intervals from a seeded bootstrap over items.

Every coefficient is a function of sums over items. `Bootstrap.totals` gives those sums with one
column for each replicate, the data itself first, so one formula yields a value and its interval.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate, divide, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.fingerprints import fingerprints

REPLICATES = 1_000

#: More items than this are dealt at random into this many blocks, which are resampled in their
#: place. Random blocks of independent items are independent too, and the cost stops growing.
MAX_BLOCKS = 1_000

#: Beyond this many sums at once, only enough replicates are drawn for a standard error.
MAX_SUMS = 10_000
FEW_REPLICATES = 20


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
        shared = np.flatnonzero(row_sums(votes.counts) >= least_votes)
        shared = shared[np.argsort(fingerprints(votes).items[shared], kind="stable")]
        blocks = max(1, min(len(shared), MAX_BLOCKS))
        random = np.random.default_rng(0)
        self._block = np.zeros(len(votes.items), dtype=np.int32)
        self._block[shared] = random.permutation(len(shared)) % blocks
        drawn = random.integers(blocks, size=blocks * REPLICATES)
        replicate = np.tile(np.arange(1, REPLICATES + 1), blocks)
        self._weights = cross_tabulate(drawn, replicate, (blocks, REPLICATES + 1))
        self._weights[:, 0] = 1

    def totals(self, item: Ints, into: Ints, size: int, values: Floats | None = None) -> Floats:
        """Add each value, which belongs to an item, into one of `size` sums: sums × replicates."""
        weights = self._weights if size <= MAX_SUMS else self._weights[:, : FEW_REPLICATES + 1]
        shape = (size, len(weights))
        if len(item) * 30 >= size * len(weights) and size <= MAX_SUMS:
            return cross_tabulate(into, self._block[item], shape, values) @ weights
        values = np.ones(len(item)) if values is None else values
        totals: Floats = sparse.coo_array((values, (into, self._block[item])), shape) @ weights
        return totals

    def total(self, item: Ints, values: Floats | None = None) -> Floats:
        """One sum over items, for each replicate."""
        total: Floats = self.totals(item, np.zeros_like(item), 1, values)[0]
        return total


def estimates(
    replicates: Floats, items: Floats, why: str, *, recentre: bool = False, bound: float = 1.0
) -> list[Estimate]:
    """An estimate for each row of replicates, which rests on that row's number of `items`.

    The interval is the percentile one, or value ± t · standard error from few replicates.
    `recentre` shifts it by the bootstrap's bias. NaN means undefined, for the reason `why`.
    """
    values, drawn = replicates[:, 0], np.sort(replicates[:, 1:], axis=1)
    defined = np.isfinite(drawn).sum(axis=1)

    def quantile(share: float) -> Floats:
        position = np.rint(share * np.maximum(defined - 1, 0)).astype(int)
        return np.take_along_axis(drawn, position[:, None], axis=1)[:, 0]

    if drawn.shape[1] == REPLICATES:
        bias = quantile(0.5) - values if recentre else 0.0
        lows, highs = quantile(0.025) - bias, quantile(0.975) - bias
    else:
        mean = divide(np.nansum(drawn, axis=1), defined)
        variance = divide(np.nansum((drawn - mean[:, None]) ** 2, axis=1), defined - 1)
        margin = special.stdtrit(np.maximum(defined - 1, 1), 0.975) * np.sqrt(np.abs(variance))
        lows, highs = values - margin, values + margin
    lows = np.minimum(np.maximum(lows, -bound), values)
    highs = np.maximum(np.minimum(highs, bound), values)
    enough = (items >= 2) & (defined * 2 >= drawn.shape[1])

    def one(value: float, low: float, high: float, has_interval: bool) -> Estimate:
        if not np.isfinite(value):
            return Estimate(None, why=why)
        if not has_interval:
            return Estimate(value, why="too few items for an interval")
        return Estimate(value, low, high)

    return list(map(one, values.tolist(), lows.tolist(), highs.tolist(), enough.tolist()))


def estimate(replicates: Floats, items: float, why: str, *, recentre: bool = False) -> Estimate:
    return estimates(replicates[None], np.array([items]), why, recentre=recentre)[0]
