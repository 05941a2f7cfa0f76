"""Agreement between two annotators: for each pair, and as a mean over all pairs."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, distinct, divide
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.pair_tables import PairTables
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, columns_for, estimate, estimates

#: All pairs of a team of 20. Of a crowd's, those that share most items.
MAX_LISTED_PAIRS = 190
#: Pairs of votes on one item, over all items.
MAX_VOTE_PAIRS = 40_000_000
#: To save memory, a crowd's votes are paired in batches of about this many pairs, and a batch's
#: tables are measured in parts of about this many cells.
_VOTE_PAIRS_AT_A_TIME = 500_000
_CELLS_AT_A_TIME = 15_000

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


class _Batch:
    """All pairs of votes by some pairs of people, sorted into the cells of their tables."""

    def __init__(self, votes: Votes, bootstrap: Bootstrap, item: Ints, keys: Ints) -> None:
        """`item` and `keys` are as `_vote_pairs` gives them."""
        self._votes = votes
        self._bootstrap = bootstrap
        # For each pair of votes: its item, and its cell.
        self.item = item
        self.cell_keys, self._cell = distinct(keys)
        # For each cell: its two labels, and its pair of people.
        rest, self._second_label = np.divmod(self.cell_keys, len(votes.labels))
        pair_keys, self._first_label = np.divmod(rest, len(votes.labels))
        self.pair_keys, self._pair = distinct(pair_keys)

    @cached_property
    def measured(self) -> _Measured:
        counts = self._bootstrap.totals(self.item, self._cell, len(self._pair))
        return self._measure(slice(None), counts)

    def measured_in_parts(self) -> Iterator[_Measured]:
        if len(self._pair) <= _CELLS_AT_A_TIME:
            return iter([self.measured])
        # Each part begins with the first cell of a pair.
        starts = np.unique(np.searchsorted(self._pair, self._pair[::_CELLS_AT_A_TIME]))
        parts = [slice(start, stop) for start, stop in pairwise([*starts, len(self._pair)])]
        part_counts = self._bootstrap.counts_in_parts(self.item, self._cell, parts)
        return map(self._measure, parts, part_counts)

    def to_be_listed(self) -> "_Batch":
        """With only the pairs of people that share most items."""
        if len(self.pair_keys) <= MAX_LISTED_PAIRS:
            return self
        pair = self._pair[self._cell]
        is_chosen = np.zeros(len(self.pair_keys), dtype=bool)
        is_chosen[np.argsort(-np.bincount(pair), kind="stable")[:MAX_LISTED_PAIRS]] = True
        kept = is_chosen[pair]
        keys = self.cell_keys[self._cell[kept]]
        return _Batch(self._votes, self._bootstrap, self.item[kept], keys)

    def joined(self, other: "_Batch") -> "_Batch":
        item = np.concatenate([self.item, other.item])
        keys = np.concatenate([self.cell_keys[self._cell], other.cell_keys[other._cell]])
        return _Batch(self._votes, self._bootstrap, item, keys)

    def _measure(self, cells: slice, counts: Floats) -> _Measured:
        pair = self._pair[cells] - self._pair[cells][0]
        tables = PairTables(pair, self._first_label[cells], self._second_label[cells], counts)
        formulas = _coefficients(self._votes.label_set)
        return _Measured(
            tables.items, {name: formula(tables) for name, formula in formulas.items()}
        )


class AnnotatorPairs:
    """Compares every two votes by different people on one item. It keeps only sums over the pairs
    of people, and the pairs that are listed, as a crowd has millions."""

    def __init__(self, votes: Votes, bootstrap: Bootstrap) -> None:
        self._votes = votes
        self._why_no_pair = NO_PAIR
        self._listed: _Batch | None = None
        #: By coefficient, for each part: the weighted sum and the weight, in each replicate.
        self._sums: dict[str, list[Floats]] = {
            name: [] for name in _coefficients(votes.label_set) if name != "pairwise"
        }
        self._cells = 0
        self._squared_shared_items = 0.0
        compared = latest_votes(votes)
        sizes = np.bincount(votes.item[compared])
        self._items = int(np.count_nonzero(sizes > 1))
        self._vote_pairs = int((sizes * (sizes - 1) // 2).sum())
        if self._vote_pairs > MAX_VOTE_PAIRS:
            self._why_no_pair = f"there are more than {MAX_VOTE_PAIRS:,} pairs of votes to compare"
        elif self._vote_pairs:
            for first, total in _batches(votes, compared, sizes):
                self._add(_Batch(votes, bootstrap, *_vote_pairs(votes, compared, first, total)))

    def means(self) -> dict[str, Estimate]:
        """Each coefficient's mean over the pairs where it is defined, weighted by shared items."""
        if self._listed is None:
            return dict.fromkeys(self._sums, Estimate(None, why=self._why_no_pair))
        columns = columns_for(self._cells)
        means = {}
        for name, parts in self._sums.items():
            weighted, weights = np.sum([part[:, :columns] for part in parts], axis=0)
            # Resampling thins out pairs that share few items, which drags their mean down.
            means[name] = estimate(
                divide(weighted, weights), self._items, NO_VARIATION, recentre=True
            )
        return means

    def typical_shared_items(self) -> float:
        """How many items a pair shares, weighted as in `means`."""
        return self._squared_shared_items / max(self._vote_pairs, 1)

    def listed(self) -> list[PairAgreement]:
        """Each pair's coefficients; of a crowd, those of the pairs that share most items."""
        if self._listed is None:
            return []
        measured = self._listed.measured
        shared = measured.shared_items[:, 0]
        results = {
            name: estimates(values, shared, NO_VARIATION)
            for name, values in measured.coefficients.items()
        }
        names = self._votes.annotators
        listed = []
        for pair, key in enumerate(self._listed.pair_keys.tolist()):
            first, second = divmod(key, len(names))
            agreement = {name: by_pair[pair] for name, by_pair in results.items()}
            listed.append(
                PairAgreement((names[first], names[second]), int(shared[pair]), agreement)
            )
        return listed

    def _add(self, batch: _Batch) -> None:
        self._cells += len(batch.cell_keys)
        for part in batch.measured_in_parts():
            self._squared_shared_items += float((part.shared_items[:, 0] ** 2).sum())
            for name, sums in self._sums.items():
                values = part.coefficients[name]
                weights = part.shared_items * np.isfinite(values)
                sums.append(np.stack([np.nansum(values * weights, axis=0), weights.sum(axis=0)]))
        listed = batch.to_be_listed()
        self._listed = self._listed.joined(listed).to_be_listed() if self._listed else listed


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


def _batches(votes: Votes, compared: Ints, sizes: Ints) -> Iterator[tuple[Ints, int]]:
    """Some people's places in `compared`, and how many pairs of votes begin with those."""
    people = len(votes.annotators)
    if people * (people - 1) // 2 <= MAX_LISTED_PAIRS:
        yield np.arange(len(compared)), int((sizes * (sizes - 1) // 2).sum())
        return
    later_votes = np.cumsum(sizes)[votes.item[compared]] - np.arange(len(compared)) - 1
    person = votes.annotator[compared]
    batch = (np.cumsum(np.bincount(person, later_votes)) // _VOTE_PAIRS_AT_A_TIME).astype(int)
    batch_of_vote = batch[person]
    for number in np.unique(batch):
        first = np.flatnonzero(batch_of_vote == number)
        if total := int(later_votes[first].sum()):
            yield first, total


def _vote_pairs(votes: Votes, compared: Ints, first: Ints, total: int) -> tuple[Ints, Ints]:
    """The item of each pair of votes that begins with one of `first`, and its key. That is a number
    whose digits are the first annotator, the second annotator, the first label and the second."""
    labels = len(votes.labels)
    person = votes.annotator[compared].astype(np.int64)
    label = votes.label[compared].astype(np.int64)
    as_first = person * len(votes.annotators) * labels**2 + label * labels
    as_second = person * labels**2 + label
    # The extra entry ends the last item.
    item = np.append(votes.item[compared], MISSING)

    items = np.empty(total, votes.item.dtype)
    keys = np.empty(total, np.int64)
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
