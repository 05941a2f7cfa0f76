"""The contingency tables of many annotator pairs at once, and the coefficients on them.

Tables are kept as their filled cells, so neither a crowd nor a fine scale makes them large.
Counts have one column for each bootstrap replicate, and every result is pairs × replicates.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, distinct, divide


@dataclass(frozen=True)
class _Moments:
    """Sums of products and of squares about the means."""

    products: Floats
    first_squares: Floats
    second_squares: Floats


class PairTables:
    """Cell c says that pair `pair[c]` gave the labels `first[c]` and `second[c]`, `counts[c]`
    times. Pairs are numbered from 0 without gaps."""

    def __init__(self, pair: Ints, first: Ints, second: Ints, counts: Floats) -> None:
        self._pair = pair
        self._first = first
        self._second = second
        self._counts = counts
        self._labels = int(max(first.max(), second.max())) + 1
        # A slot is a label that either person of a pair used: an entry of the table's margins.
        offset = pair.astype(np.int64) * self._labels
        slots, slot = distinct(np.concatenate([offset + first, offset + second]))
        self._slot_pair, self._slot_label = np.divmod(slots, self._labels)
        self._first_slot, self._second_slot = np.split(slot, 2)
        self._first_margin = _sums(self._first_slot, counts, len(slots))
        self._second_margin = _sums(self._second_slot, counts, len(slots))
        #: How many items each pair shares.
        self.items = self._over_slots(self._first_margin)

    def pairwise(self) -> Floats:
        """The share of shared items on which the two gave the same label."""
        return divide(self._agreeing, self.items)

    def cohen_kappa(self) -> Floats:
        """(agreement − chance) ÷ (1 − chance), with chance from each person's own label rates
        (Cohen, 1960)."""
        by_chance = self._over_slots(self._first_margin * self._second_margin)
        return divide(self._agreeing * self.items - by_chance, self.items**2 - by_chance)

    def linear_kappa(self, numbers: Floats) -> Floats:
        """1 − observed ÷ expected absolute difference of the labels' `numbers` (Cohen, 1968)."""
        gaps = np.abs(numbers[self._first] - numbers[self._second])[:, None]
        # Two independent answers differ by every step of the scale that lies between them.
        first_below = _running_sums(self._slot_pair, self._first_margin)
        second_below = _running_sums(self._slot_pair, self._second_margin)
        items = self.items[self._slot_pair]
        straddling = first_below * (items - second_below) + second_below * (items - first_below)
        steps = np.diff(numbers[self._slot_label], append=0)[:, None]
        return 1 - divide(self._over_cells(gaps) * self.items, self._over_slots(straddling * steps))

    def quadratic_kappa(self, numbers: Floats) -> Floats:
        """1 − observed ÷ expected squared difference of the labels' `numbers` (Cohen, 1968).

        That is 2 cov(x, y) ÷ (var x + var y + (mean x − mean y)²).
        """
        x, y = numbers[self._first, None], numbers[self._second, None]
        moments = self._moments(x, y)
        shift = divide(self._over_cells(x - y) ** 2, self.items)
        return divide(2 * moments.products, moments.first_squares + moments.second_squares + shift)

    def pearson(self, numbers: Floats) -> Floats:
        """cov(x, y) ÷ √(var x · var y) for the labels' `numbers`."""
        return self._correlation(numbers[self._first, None], numbers[self._second, None])

    def spearman(self) -> Floats:
        """Pearson's correlation of mid-ranks."""
        first_ranks = _running_sums(self._slot_pair, self._first_margin) - self._first_margin / 2
        second_ranks = _running_sums(self._slot_pair, self._second_margin) - self._second_margin / 2
        return self._correlation(first_ranks[self._first_slot], second_ranks[self._second_slot])

    def kendall(self) -> Floats:
        """Tau-b (Kendall, 1945): the pairs of items that both put in one order, less those that
        they put in opposite orders, divided by the geometric mean of the pairs that each orders."""
        surplus = np.zeros_like(self.items)
        # As in a merge sort, two cells meet at the highest bit in which their first labels differ.
        for bit in range((self._labels - 1).bit_length()):
            branch = self._pair.astype(np.int64) * self._labels + (self._first >> (bit + 1))
            keys, key = distinct(branch * self._labels + self._second)
            is_upper = ((self._first >> bit) & 1).astype(bool)
            lower = _sums(key[~is_upper], self._counts[~is_upper], len(keys))
            upper = _sums(key[is_upper], self._counts[is_upper], len(keys))
            branch = keys // self._labels
            concordance = upper * _running_sums(branch, lower) - lower * _running_sums(
                branch, upper
            )
            surplus += _sums(branch // self._labels, concordance, len(surplus))
        untied_first = self.items**2 - self._over_slots(self._first_margin**2)
        untied_second = self.items**2 - self._over_slots(self._second_margin**2)
        return divide(2 * surplus, np.sqrt(untied_first * untied_second))

    @cached_property
    def _agreeing(self) -> Floats:
        same = (self._first == self._second).astype(float)
        return self._over_cells(same[:, None])

    def _correlation(self, x: Floats, y: Floats) -> Floats:
        moments = self._moments(x, y)
        spread = np.sqrt(moments.first_squares * moments.second_squares)
        return np.clip(divide(moments.products, spread), -1, 1)

    def _moments(self, x: Floats, y: Floats) -> _Moments:
        x = x - divide(self._over_cells(x), self.items, 0.0)[self._pair]
        y = y - divide(self._over_cells(y), self.items, 0.0)[self._pair]
        # A person who gave one label has no spread at all, whatever rounding leaves over.
        x_varies = self._over_slots(self._first_margin**2) < self.items**2
        y_varies = self._over_slots(self._second_margin**2) < self.items**2
        return _Moments(
            products=self._over_cells(x * y) * (x_varies & y_varies),
            first_squares=self._over_cells(x * x) * x_varies,
            second_squares=self._over_cells(y * y) * y_varies,
        )

    def _over_cells(self, values: Floats) -> Floats:
        """For each pair, the sum over its items of a value that each cell has."""
        if values.shape[1] == 1:
            # One value for all replicates of a cell needs no product as large as the counts.
            return _sums(self._pair, self._counts, len(self.items), weights=values[:, 0])
        return _sums(self._pair, self._counts * values, len(self.items))

    def _over_slots(self, values: Floats) -> Floats:
        return _sums(self._slot_pair, values, int(self._slot_pair[-1]) + 1)


def _sums(into: Ints, rows: Floats, size: int, weights: Floats | None = None) -> Floats:
    """Rows added up by their index in `into`."""
    weights = np.ones(len(into)) if weights is None else weights.astype(float)
    adder = sparse.csc_array((weights, into, np.arange(len(into) + 1)), (size, len(into)))
    sums: Floats = adder @ rows
    return sums


def _running_sums(segment: Ints, rows: Floats) -> Floats:
    """Cumulative sums that start anew with each run of equal values in sorted `segment`."""
    running = np.cumsum(rows, axis=0)
    start = np.searchsorted(segment, segment)
    return running - (running[start] - rows[start])
