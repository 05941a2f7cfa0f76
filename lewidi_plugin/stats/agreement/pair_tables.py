"""The contingency tables of many annotator pairs at once, and the coefficients on them.

Tables are kept as their filled cells, so neither a crowd nor a fine scale makes them large.
Counts have one column for each bootstrap replicate, and every result is pairs × replicates.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, distinct, divide


class PairTables:
    """Cell c says that pair `pair[c]` gave the labels `first[c]` and `second[c]`, `counts[c]`
    times. Pairs are numbered from 0 without gaps."""

    def __init__(self, pair: Ints, first: Ints, second: Ints, counts: Floats) -> None:
        self._pair, self._first, self._second, self._counts = pair, first, second, counts
        self._labels = int(max(first.max(), second.max())) + 1
        # A slot is a label that either person of a pair used: an entry of the table's margins.
        offset = pair.astype(np.int64) * self._labels
        slots, slot = distinct(np.r_[offset + first, offset + second])
        self._slot_pair, self._slot_label = np.divmod(slots, self._labels)
        self._slots = slot[: len(pair)], slot[len(pair) :]
        self._margins = [_sums(slot, counts, len(slots)) for slot in self._slots]
        self.items = self._over_slots(self._margins[0])

    @cached_property
    def _agreeing(self) -> Floats:
        same = self._first == self._second
        return _sums(self._pair[same], self._counts[same], len(self.items))

    def pairwise(self) -> Floats:
        return divide(self._agreeing, self.items)

    def cohen_kappa(self) -> Floats:
        """(agreement − chance) / (1 − chance), by each person's own rates (Cohen, 1960)."""
        chance = self._over_slots(self._margins[0] * self._margins[1])
        return divide(self._agreeing * self.items - chance, self.items**2 - chance)

    def linear_kappa(self, numbers: Floats) -> Floats:
        """1 − observed / expected absolute difference (Cohen, 1968)."""
        gaps = np.abs(numbers[self._first] - numbers[self._second])[:, None]
        # Two independent answers differ by every step of the scale that lies between them.
        first, second = (_running(self._slot_pair, margin) for margin in self._margins)
        items = self.items[self._slot_pair]
        straddling = first * (items - second) + second * (items - first)
        steps = np.diff(numbers[self._slot_label], append=0)[:, None]
        return 1 - divide(self._over_cells(gaps) * self.items, self._over_slots(straddling * steps))

    def quadratic_kappa(self, numbers: Floats) -> Floats:
        """1 − observed / expected squared difference (Cohen, 1968)."""
        x, y = numbers[self._first, None], numbers[self._second, None]
        covariance, x_spread, y_spread = self._moments(x, y)
        shift = divide(self._over_cells(x - y) ** 2, self.items)
        return divide(2 * covariance, x_spread + y_spread + shift)

    def pearson(self, numbers: Floats) -> Floats:
        return self._correlation(numbers[self._first, None], numbers[self._second, None])

    def spearman(self) -> Floats:
        """Pearson's correlation of mid-ranks."""
        x, y = (
            (_running(self._slot_pair, margin) - margin / 2)[slot]
            for margin, slot in zip(self._margins, self._slots, strict=True)
        )
        return self._correlation(x, y)

    def kendall(self) -> Floats:
        """Tau-b: concordant minus discordant pairs of items, corrected for ties (Kendall, 1945)."""
        surplus = np.zeros_like(self.items)
        # As in a merge sort, two cells meet at the highest bit in which their first labels differ.
        for bit in range((self._labels - 1).bit_length()):
            branch = self._pair.astype(np.int64) * self._labels + (self._first >> (bit + 1))
            keys, key = distinct(branch * self._labels + self._second)
            upper = ((self._first >> bit) & 1).astype(bool)
            low, high = (_sums(key[s], self._counts[s], len(keys)) for s in (~upper, upper))
            branch = keys // self._labels
            concordance = high * _running(branch, low) - low * _running(branch, high)
            surplus += _sums(branch // self._labels, concordance, len(surplus))
        first, second = (self.items**2 - self._over_slots(margin**2) for margin in self._margins)
        return divide(2 * surplus, np.sqrt(first * second))

    def _correlation(self, x: Floats, y: Floats) -> Floats:
        covariance, x_spread, y_spread = self._moments(x, y)
        return np.clip(divide(covariance, np.sqrt(x_spread * y_spread)), -1, 1)

    def _moments(self, x: Floats, y: Floats) -> tuple[Floats, Floats, Floats]:
        """Sums of products and of squares about the means."""
        x, y = (v - divide(self._over_cells(v), self.items, 0.0)[self._pair] for v in (x, y))
        # A person who gave one label has no spread at all, whatever rounding leaves over.
        x_varies, y_varies = (self._over_slots(m**2) < self.items**2 for m in self._margins)
        return (
            self._over_cells(x * y) * (x_varies & y_varies),
            self._over_cells(x * x) * x_varies,
            self._over_cells(y * y) * y_varies,
        )

    def _over_cells(self, values: Floats) -> Floats:
        return _sums(self._pair, self._counts * values, len(self.items))

    def _over_slots(self, values: Floats) -> Floats:
        return _sums(self._slot_pair, values, int(self._slot_pair[-1]) + 1)


def _sums(into: Ints, rows: Floats, size: int) -> Floats:
    """Rows added up by their index in `into`."""
    adder = sparse.csc_array(
        (np.ones(len(into)), into, np.arange(len(into) + 1)), (size, len(into))
    )
    sums: Floats = adder @ rows
    return sums


def _running(segment: Ints, rows: Floats) -> Floats:
    """Cumulative sums that start anew with each run of equal values in sorted `segment`."""
    running = np.cumsum(rows, axis=0)
    start = np.searchsorted(segment, segment)
    return running - (running[start] - rows[start])
