"""Agreement that follows from each item's label counts, whoever gave them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, divide, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.distances import Metric, distances, further_metrics, own_metric
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimate, estimates

NO_SHARED_ITEM = "no item has two votes"
ONE_LABEL = "only one label was given, so chance explains all agreement"
MAX_CONFUSIONS = 10


@dataclass(frozen=True)
class LabelAgreement:
    #: The label's share of all votes.
    rate: float
    #: When one person gives the label, how often another gives it too.
    specific: Estimate
    #: Alpha for this label against all others.
    krippendorff_alpha: Estimate


@dataclass(frozen=True)
class Confusion:
    labels: tuple[str, str]
    #: Pairs of votes on one item with these two labels, and their share of all that disagree.
    pairs: int
    share: float


class SharedItems:
    """The label counts of the items with two or more votes, and the measures on them."""

    def __init__(self, votes: Votes, bootstrap: Bootstrap) -> None:
        self._votes, self._bootstrap = votes, bootstrap
        sizes = row_sums(votes.counts)
        self._item: Ints = np.flatnonzero(sizes >= 2)
        self._size = sizes[self._item]
        self._counts = sparse.csr_array(votes.counts[self._item])
        # One entry for each label that an item received.
        self._row = np.repeat(np.arange(len(self._item)), np.diff(self._counts.indptr))
        self._label, self._count = self._counts.indices, self._counts.data
        self._totals = self._by_label(self._count)

    def __len__(self) -> int:
        return len(self._item)

    def agreement(self) -> dict[str, Estimate]:
        """With p the mean share of agreeing pairs, π the mean label shares and q labels, the
        corrected measures are (p − chance) / (1 − chance), where chance is

        - Σ π² for `fleiss_kappa` (Fleiss, 1971),
        - 1 / q for `bennett_s` (Bennett, Alpert and Goldstein, 1954),
        - Σ π (1 − π) / (q − 1) for `gwet_ac1` (Gwet, 2008).
        """
        labels, size = self._votes.label_set, self._size
        items = self._bootstrap.total(self._item)
        agreeing = self._by_item(self._count * (self._count - 1)) / (size * (size - 1))
        pairwise = divide(self._bootstrap.total(self._item, agreeing), items)
        shares = self._by_label(self._count / size[self._row])
        collision = (divide(shares, shares.sum(axis=0)) ** 2).sum(axis=0)

        def corrected(chance: Floats) -> Estimate:
            return self._estimate(divide(pairwise - chance, 1 - chance))

        unanimous = self._bootstrap.total(self._item, (agreeing == 1).astype(float))
        alphas = {m: self._alpha(m) for m in {own_metric(labels), *further_metrics(labels)}}
        return {
            "all_agree": self._estimate(divide(unanimous, items)),
            "pairwise": self._estimate(pairwise),
            "fleiss_kappa": corrected(collision),
            "bennett_s": corrected(divide(1, labels.possible_answers)),
            "gwet_ac1": corrected(divide(1 - collision, labels.possible_answers - 1)),
            "krippendorff_alpha": alphas[own_metric(labels)],
        } | {f"krippendorff_alpha_{metric}": alphas[metric] for metric in further_metrics(labels)}

    def by_label(self) -> dict[str, LabelAgreement]:
        count, size, totals = self._count, self._size[self._row], self._totals
        partners = self._by_label(count * (size - 1))
        specific = divide(self._by_label(count * (count - 1)), partners)
        observed = self._by_label(count * (size - count) / (size - 1))
        votes = totals.sum(axis=0)
        alpha = 1 - divide(observed * (votes - 1), totals * (votes - totals))
        items = np.full(len(totals), len(self))
        why = "the label was given never or always" if len(self) else NO_SHARED_ITEM
        rates = divide(self._votes.counts.sum(axis=0), len(self._votes), 0.0).tolist()
        results = map(
            LabelAgreement, rates, estimates(specific, items, why), estimates(alpha, items, why)
        )
        return dict(zip(self._votes.labels, results, strict=True))

    def confusions(self) -> list[Confusion]:
        """The labels that most often meet on one item."""
        met = sparse.triu(self._counts.T @ self._counts, k=1).tocoo()
        names, total = self._votes.labels, met.data.sum()
        return [
            Confusion(
                (names[met.row[n]], names[met.col[n]]), int(met.data[n]), float(met.data[n] / total)
            )
            for n in np.lexsort((met.col, met.row, -met.data))[:MAX_CONFUSIONS]
        ]

    def _alpha(self, metric: Metric) -> Estimate:
        """1 − observed / expected disagreement (Krippendorff, 2011). Replicates keep the data's
        ordinal distances."""
        labels, totals = self._votes.label_set, self._totals
        if metric == "ratio" and (labels.numbers < 0).any():
            return Estimate(None, why="the ratio scale has no negative numbers")
        apart = distances(labels, metric, totals[:, 0])
        reach = (self._counts @ apart)[self._row, self._label] if len(self) else self._count
        within = self._by_item(self._count * reach) / (self._size - 1)
        expected = divide(((apart @ totals) * totals).sum(axis=0), totals.sum(axis=0) - 1)
        return self._estimate(1 - divide(self._bootstrap.total(self._item, within), expected))

    def _by_item(self, values: Floats) -> Floats:
        return np.bincount(self._row, values, minlength=len(self)).astype(float)

    def _by_label(self, values: Floats) -> Floats:
        size = len(self._votes.labels)
        return self._bootstrap.totals(self._item[self._row], self._label, size, values)

    def _estimate(self, replicates: Floats) -> Estimate:
        if not len(self):
            return Estimate(None, why=NO_SHARED_ITEM)
        return estimate(replicates, len(self), ONE_LABEL)
