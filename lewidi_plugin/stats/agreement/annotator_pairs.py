"""Agreement between two annotators: for each pair, and as a mean over all pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, distinct, divide
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.pair_tables import PairTables
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimate, estimates

#: All pairs of a team of 20. Of a crowd's, those that share most items.
MAX_LISTED_PAIRS = 190
#: Pairs of votes on one item, over all items.
MAX_VOTE_PAIRS = 40_000_000
#: A crowd's tables are measured in parts of about this many cells, to save memory.
_CELLS_AT_A_TIME = 30_000

NO_PAIR = "no two annotators share an item"
NO_VARIATION = "the labels on shared items do not vary"


@dataclass(frozen=True)
class PairAgreement:
    annotators: tuple[str, str]
    items: int
    agreement: dict[str, Estimate]


@dataclass(frozen=True)
class _Measured:
    """Every array is pairs × replicates."""

    shared_items: Floats
    coefficients: dict[str, Floats]

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        coefficients = {
            name: np.vstack([part.coefficients[name] for part in parts])
            for name in parts[0].coefficients
        }
        return cls(np.vstack([part.shared_items for part in parts]), coefficients)


class AnnotatorPairs:
    """Every two votes by different people on one item, sorted into the cells of pair tables."""

    def __init__(self, votes: Votes, bootstrap: Bootstrap) -> None:
        self._votes = votes
        self._bootstrap = bootstrap
        self._why_no_pair = NO_PAIR
        compared = latest_votes(votes)
        sizes = np.bincount(votes.item[compared])
        vote_pairs = int((sizes * (sizes - 1) // 2).sum())
        if vote_pairs > MAX_VOTE_PAIRS:
            self._why_no_pair = f"there are more than {MAX_VOTE_PAIRS:,} pairs of votes to compare"
            compared = compared[:0]
            vote_pairs = 0
        # For each pair of votes: its item, and its cell.
        self._item, keys = _vote_pairs(votes, compared, vote_pairs)
        cell_keys, self._cell = distinct(keys)
        # For each cell: its two labels, and its pair of people.
        rest, self._second_label = np.divmod(cell_keys, len(votes.labels))
        pair_keys, self._first_label = np.divmod(rest, len(votes.labels))
        self._pair_keys, self._pair = distinct(pair_keys)

    def means(self) -> dict[str, Estimate]:
        """Each coefficient's mean over the pairs where it is defined, weighted by shared items."""
        names = [name for name in _coefficients(self._votes.label_set) if name != "pairwise"]
        if not len(self._pair_keys):
            return dict.fromkeys(names, Estimate(None, why=self._why_no_pair))
        items = int(np.count_nonzero(np.bincount(self._item)))
        means = {}
        for name in names:
            values = self._all_pairs.coefficients[name]
            weights = self._all_pairs.shared_items * np.isfinite(values)
            mean = divide(np.nansum(values * weights, axis=0), weights.sum(axis=0))
            # Resampling thins out pairs that share few items, which drags their mean down.
            means[name] = estimate(mean, items, NO_VARIATION, recentre=True)
        return means

    def typical_shared_items(self) -> float:
        """How many items a pair shares, weighted as in `means`."""
        if not len(self._pair_keys):
            return 0.0
        shared = self._all_pairs.shared_items[:, 0]
        return float((shared**2).sum() / shared.sum())

    def listed(self) -> list[PairAgreement]:
        """Each pair's coefficients; of a crowd, those of the pairs that share most items."""
        if not len(self._pair_keys):
            return []
        measured = self._all_pairs
        pair_keys = self._pair_keys
        if len(pair_keys) > MAX_LISTED_PAIRS:
            most_shared = np.argsort(-measured.shared_items[:, 0], kind="stable")[:MAX_LISTED_PAIRS]
            chosen = np.zeros(len(pair_keys), dtype=bool)
            chosen[most_shared] = True
            pair_keys = pair_keys[chosen]
            measured = self._measure(self._tables_of(chosen))
        shared = measured.shared_items[:, 0]
        results = {
            name: estimates(values, shared, NO_VARIATION)
            for name, values in measured.coefficients.items()
        }
        names = self._votes.annotators
        listed = []
        for pair, key in enumerate(pair_keys.tolist()):
            first, second = divmod(key, len(names))
            agreement = {name: by_pair[pair] for name, by_pair in results.items()}
            listed.append(
                PairAgreement((names[first], names[second]), int(shared[pair]), agreement)
            )
        return listed

    @cached_property
    def _all_pairs(self) -> _Measured:
        if len(self._pair) <= _CELLS_AT_A_TIME:
            counts = self._bootstrap.totals(self._item, self._cell, len(self._pair))
            return self._measure_cells(slice(None), counts)
        # Each part begins with the first cell of a pair.
        starts = np.unique(np.searchsorted(self._pair, self._pair[::_CELLS_AT_A_TIME]))
        parts = [slice(start, stop) for start, stop in pairwise([*starts, len(self._pair)])]
        part_counts = self._bootstrap.counts_in_parts(self._item, self._cell, parts)
        return _Measured.joined(list(map(self._measure_cells, parts, part_counts)))

    def _measure_cells(self, cells: slice, counts: Floats) -> _Measured:
        pair = self._pair[cells] - self._pair[cells][0]
        first, second = self._first_label[cells], self._second_label[cells]
        return self._measure(PairTables(pair, first, second, counts))

    def _tables_of(self, chosen_pairs: Mask) -> PairTables:
        chosen_cells = chosen_pairs[self._pair]
        chosen_vote_pairs = chosen_cells[self._cell]
        # Cells and pairs are numbered anew, without gaps.
        cell = (np.cumsum(chosen_cells) - 1)[self._cell[chosen_vote_pairs]]
        pair = (np.cumsum(chosen_pairs) - 1)[self._pair[chosen_cells]]
        counts = self._bootstrap.totals(self._item[chosen_vote_pairs], cell, len(pair))
        return PairTables(
            pair, self._first_label[chosen_cells], self._second_label[chosen_cells], counts
        )

    def _measure(self, tables: PairTables) -> _Measured:
        formulas = _coefficients(self._votes.label_set)
        return _Measured(
            tables.items, {name: formula(tables) for name, formula in formulas.items()}
        )


def _coefficients(labels: LabelSet) -> dict[str, Callable[[PairTables], Floats]]:
    nominal: dict[str, Callable[[PairTables], Floats]] = {
        "pairwise": PairTables.pairwise,
        "cohen_kappa": PairTables.cohen_kappa,
    }
    if not labels.is_ordered:
        return nominal
    return nominal | {
        "weighted_kappa_linear": lambda tables: tables.linear_kappa(labels.numbers),
        "weighted_kappa_quadratic": lambda tables: tables.quadratic_kappa(labels.numbers),
        "pearson": lambda tables: tables.pearson(labels.numbers),
        "spearman": PairTables.spearman,
        "kendall": PairTables.kendall,
    }


def latest_votes(votes: Votes) -> Ints:
    """The places of each known person's last vote on each item."""
    ends_item = np.diff(votes.item, append=MISSING) != 0
    ends_annotator = np.diff(votes.annotator, append=MISSING) != 0
    return np.flatnonzero((ends_item | ends_annotator) & (votes.annotator != MISSING))


def _vote_pairs(votes: Votes, compared: Ints, total: int) -> tuple[Ints, Ints]:
    """The item of each pair of votes, and its key. That is a number whose digits are the first
    annotator, the second annotator, the first label and the second label."""
    labels = len(votes.labels)
    person = votes.annotator[compared].astype(np.int64)
    label = votes.label[compared].astype(np.int64)
    as_first = person * len(votes.annotators) * labels**2 + label * labels
    as_second = person * labels**2 + label
    # The extra entry ends the last item.
    item = np.append(votes.item[compared], MISSING)

    items = np.empty(total, votes.item.dtype)
    keys = np.empty(total, np.int64)
    first = np.arange(len(compared))
    distance = 0
    done = 0
    # Votes are sorted by item, so each is paired with the next one, the one after that, and so on.
    while done < total:
        distance += 1
        first = first[item[first] == item[distance:][first]]
        items[done : done + len(first)] = item[first]
        keys[done : done + len(first)] = as_first[first] + as_second[distance:][first]
        done += len(first)
    return items, keys
