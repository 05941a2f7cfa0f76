"""Agreement between two annotators: for each pair, and as a mean over all pairs."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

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

NO_PAIR = "no two annotators share an item"
NO_VARIATION = "the labels on shared items do not vary"


@dataclass(frozen=True)
class PairAgreement:
    annotators: tuple[str, str]
    items: int
    agreement: dict[str, Estimate]


class AnnotatorPairs:
    """Every two votes by different people on one item, sorted into the cells of pair tables."""

    def __init__(self, votes: Votes, bootstrap: Bootstrap) -> None:
        self._votes, self._bootstrap = votes, bootstrap
        self._measures = _measures(votes.label_set)
        latest = (np.diff(votes.item, append=-1) != 0) | (np.diff(votes.annotator, append=-2) != 0)
        counted = np.flatnonzero(latest & (votes.annotator != MISSING))
        sizes = np.bincount(votes.item[counted])
        self._why = NO_PAIR
        if (total := int((sizes * (sizes - 1) // 2).sum())) > MAX_VOTE_PAIRS:
            self._why = f"there are more than {MAX_VOTE_PAIRS:,} pairs of votes to compare"
            counted, total = counted[:0], 0
        self._item, keys = _vote_pairs(votes, counted, total)
        cells, self._cell = distinct(keys)
        cells, self._second = np.divmod(cells, len(votes.labels))
        people, self._first = np.divmod(cells, len(votes.labels))
        self._people, self._pair = distinct(people)

    @cached_property
    def _all(self) -> tuple[Floats, dict[str, Floats]]:
        counts = self._bootstrap.totals(self._item, self._cell, len(self._pair))
        return self._measure(PairTables(self._pair, self._first, self._second, counts))

    def means(self) -> dict[str, Estimate]:
        """Each coefficient's mean over the pairs where it is defined, weighted by shared items."""
        names = [name for name in self._measures if name != "pairwise"]
        if not len(self._people):
            return dict.fromkeys(names, Estimate(None, why=self._why))
        shared, values = self._all
        items = int(np.count_nonzero(np.bincount(self._item)))
        means = {}
        for name in names:
            weights = shared * np.isfinite(values[name])
            mean = divide(np.nansum(values[name] * weights, axis=0), weights.sum(axis=0))
            # Resampling thins out pairs that share few items, which drags their mean down.
            means[name] = estimate(mean, items, NO_VARIATION, recentre=True)
        return means

    def typical_shared_items(self) -> float:
        """How many items a pair shares, weighted as in `means`."""
        shared = self._all[0][:, 0] if len(self._people) else np.zeros(1)
        return float(divide((shared**2).sum(), shared.sum(), 0.0))

    def listed(self) -> list[PairAgreement]:
        if not len(self._people):
            return []
        shared, values = self._all
        people = self._people
        if len(people) > MAX_LISTED_PAIRS:
            chosen = np.zeros(len(people), dtype=bool)
            chosen[np.argsort(-shared[:, 0], kind="stable")[:MAX_LISTED_PAIRS]] = True
            people, (shared, values) = people[chosen], self._measure(self._tables_of(chosen))
        results = {k: estimates(v, shared[:, 0], NO_VARIATION) for k, v in values.items()}
        names = self._votes.annotators
        return [
            PairAgreement(
                (names[both // len(names)], names[both % len(names)]),
                int(shared[pair, 0]),
                {name: result[pair] for name, result in results.items()},
            )
            for pair, both in enumerate(people.tolist())
        ]

    def _tables_of(self, pairs: Mask) -> PairTables:
        cells = pairs[self._pair]
        entries = cells[self._cell]
        cell = (np.cumsum(cells) - 1)[self._cell[entries]]
        counts = self._bootstrap.totals(self._item[entries], cell, int(cells.sum()))
        pair = (np.cumsum(pairs) - 1)[self._pair[cells]]
        return PairTables(pair, self._first[cells], self._second[cells], counts)

    def _measure(self, tables: PairTables) -> tuple[Floats, dict[str, Floats]]:
        return tables.items, {name: measure(tables) for name, measure in self._measures.items()}


def _measures(labels: LabelSet) -> dict[str, Callable[[PairTables], Floats]]:
    nominal: dict[str, Callable[[PairTables], Floats]] = {
        "pairwise": PairTables.pairwise,
        "cohen_kappa": PairTables.cohen_kappa,
    }
    if labels.scale == "nominal":
        return nominal
    return nominal | {
        "weighted_kappa_linear": lambda tables: tables.linear_kappa(labels.numbers),
        "weighted_kappa_quadratic": lambda tables: tables.quadratic_kappa(labels.numbers),
        "pearson": lambda tables: tables.pearson(labels.numbers),
        "spearman": PairTables.spearman,
        "kendall": PairTables.kendall,
    }


def _vote_pairs(votes: Votes, counted: Ints, total: int) -> tuple[Ints, Ints]:
    """The item of each pair of votes, and a key made of its two annotators and two labels."""
    item, label = np.append(votes.item[counted], MISSING), votes.label[counted].astype(np.int64)
    labels, person = len(votes.labels), votes.annotator[counted].astype(np.int64)
    as_first = person * len(votes.annotators) * labels**2 + label * labels
    as_second = person * labels**2 + label
    items, keys = np.empty(total, item.dtype), np.empty(total, np.int64)
    first, distance, done = np.arange(len(counted)), 1, 0
    while len(first := first[item[first] == item[distance:][first]]):
        part = slice(done, done := done + len(first))
        items[part], keys[part] = item[first], as_first[first] + as_second[distance:][first]
        distance += 1
    return items, keys
