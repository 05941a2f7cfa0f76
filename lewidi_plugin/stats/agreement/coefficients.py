"""Agreement that follows from each item's label counts, whoever gave them.

Sums over items come from the bootstrap, with a column for each replicate, so that each formula
gives a value and its interval at once.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, divide
from lewidi_plugin.data.labels import LabelSet, Scale
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimate, estimates

Metric = Scale | Literal["masi", "jaccard"]

#: Thousands of sets of ticks are compared in parts, to save memory.
_SETS_AT_A_TIME = 200

NO_SHARED_ITEM = "no item has two votes"
ONE_LABEL = "only one label was given, so chance explains all agreement"
MAX_CONFUSIONS = 10


def own_metric(labels: LabelSet) -> Metric:
    return "masi" if labels.is_multiple else labels.scale


def further_metrics(labels: LabelSet) -> tuple[Metric, ...]:
    """The metrics under which alpha is reported by name, beside the control's own."""
    if labels.is_multiple:
        return ("nominal", "jaccard", "masi")
    if labels.is_ordered:
        return ("nominal", "ordinal", "interval", "ratio")
    return ()


def label_distances(labels: LabelSet, metric: Metric, totals: Floats) -> Floats:
    """The squared distance between every two labels a and b.

    Parameters
    ----------
    labels : LabelSet
    metric : str
        "nominal" is 1 unless a = b, "interval" (a − b)², and "ratio" ((a − b) ÷ (a + b))².
        "ordinal" is as "interval" on mid-ranks. "jaccard" and "masi" compare sets of ticks.
    totals : ndarray of shape (n_labels,)
        How often each label was given, which decides the ranks.

    Returns
    -------
    ndarray of shape (n_labels, n_labels)
    """
    if metric == "nominal":
        return (~np.eye(len(labels.names), dtype=bool)).astype(float)
    if metric in ("masi", "jaccard"):
        ticks = labels.outcomes
        distances = np.empty((len(ticks), len(ticks)))
        for start in range(0, len(ticks), _SETS_AT_A_TIME):
            part = slice(start, start + _SETS_AT_A_TIME)
            distances[part] = _between_sets(ticks[part], ticks, masi=metric == "masi")
        return distances
    places = np.cumsum(totals) - totals / 2 if metric == "ordinal" else labels.numbers
    gaps: Floats = places[:, None] - places
    if metric == "ratio":
        gaps = divide(gaps, places[:, None] + places, 0.0)
    return gaps**2


def _between_sets(some: Floats, ticks: Floats, masi: bool) -> Floats:
    """1 − Jaccard's index. MASI (Passonneau, 2006) first scales the index: by 2/3 where one set
    holds the other, and by 1/3 where they only overlap."""
    own_sizes, sizes = some.sum(axis=1, keepdims=True), ticks.sum(axis=1)
    in_both = some @ ticks.T
    in_either = own_sizes + sizes - in_both
    similarity = divide(in_both, in_either, 1.0)
    if masi:
        one_holds_the_other = in_both == np.minimum(own_sizes, sizes)
        similarity *= np.where(in_both == in_either, 1, np.where(one_holds_the_other, 2 / 3, 1 / 3))
    return 1 - similarity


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
        self._votes = votes
        self._bootstrap = bootstrap
        self._item: Ints = np.flatnonzero(votes.sizes >= 2)
        self._size = votes.sizes[self._item]
        self._counts = sparse.csr_array(votes.counts[self._item])
        # These three have an entry for each label that an item received.
        self._row = np.repeat(np.arange(len(self._item)), np.diff(self._counts.indptr))
        self._label = self._counts.indices
        self._count = self._counts.data
        self._label_totals = self._sum_by_label(self._count)

    def __len__(self) -> int:
        return len(self._item)

    def agreement(self) -> dict[str, Estimate]:
        """The coefficients over all labels.

        With p the mean share of agreeing pairs, π the labels' mean shares and q possible answers,
        each of these is (p − chance) ÷ (1 − chance), where chance is

        - Σ π² for `fleiss_kappa` (Fleiss, 1971),
        - 1 ÷ q for `bennett_s` (Bennett, Alpert and Goldstein, 1954),
        - Σ π (1 − π) ÷ (q − 1) for `gwet_ac1` (Gwet, 2008).

        Returns
        -------
        dict of str to Estimate
            Those three, `all_agree`, `pairwise` (which is p) and Krippendorff's alphas.
        """
        labels = self._votes.label_set
        size = self._size
        items = self._bootstrap.total(self._item)
        agreeing = self._sum_by_item(self._count * (self._count - 1)) / (size * (size - 1))
        pairwise = divide(self._bootstrap.total(self._item, agreeing), items)
        unanimous = self._bootstrap.total(self._item, (agreeing == 1).astype(float))
        share_sums = self._sum_by_label(self._count / size[self._row])
        same_by_chance = (divide(share_sums, share_sums.sum(axis=0)) ** 2).sum(axis=0)

        def beyond(chance: Floats) -> Estimate:
            return self._estimate(divide(pairwise - chance, 1 - chance))

        metrics = {own_metric(labels), *further_metrics(labels)}
        alphas = {metric: self._alpha(metric) for metric in metrics}
        coefficients = {
            "all_agree": self._estimate(divide(unanimous, items)),
            "pairwise": self._estimate(pairwise),
            "fleiss_kappa": beyond(same_by_chance),
            "bennett_s": beyond(divide(1, labels.possible_answers)),
            "gwet_ac1": beyond(divide(1 - same_by_chance, labels.possible_answers - 1)),
            "krippendorff_alpha": alphas[own_metric(labels)],
        }
        for metric in further_metrics(labels):
            coefficients[f"krippendorff_alpha_{metric}"] = alphas[metric]
        return coefficients

    def by_label(self) -> dict[str, LabelAgreement]:
        """The agreement on each label.

        With c of an item's n votes for the label, specific agreement is Σ c (c − 1) ÷ Σ c (n − 1).
        Alpha is the nominal one, with all other labels taken as one.

        Returns
        -------
        dict of str to LabelAgreement
        """
        count = self._count
        size = self._size[self._row]
        totals = self._label_totals
        all_votes = totals.sum(axis=0)
        specific = divide(
            self._sum_by_label(count * (count - 1)), self._sum_by_label(count * (size - 1))
        )
        observed = self._sum_by_label(count * (size - count) / (size - 1))
        alpha = 1 - divide(observed * (all_votes - 1), totals * (all_votes - totals))

        items = np.full(len(totals), len(self))
        why = "the label was given never or always" if len(self) else NO_SHARED_ITEM
        rates = divide(self._votes.counts.sum(axis=0), len(self._votes), 0.0).tolist()
        specifics = estimates(specific, items, why)
        alphas = estimates(alpha, items, why)
        return {
            label: LabelAgreement(rates[code], specifics[code], alphas[code])
            for code, label in enumerate(self._votes.labels)
        }

    def confusions(self) -> list[Confusion]:
        """The pairs of labels that most often meet on one item, the most frequent first."""
        meetings = sparse.triu(self._counts.T @ self._counts, k=1).tocoo()
        names = self._votes.labels
        most_frequent = np.lexsort((meetings.col, meetings.row, -meetings.data))[:MAX_CONFUSIONS]
        return [
            Confusion(
                labels=(names[meetings.row[entry]], names[meetings.col[entry]]),
                pairs=int(meetings.data[entry]),
                share=float(meetings.data[entry] / meetings.data.sum()),
            )
            for entry in most_frequent
        ]

    def _alpha(self, metric: Metric) -> Estimate:
        """1 − observed ÷ expected disagreement (Krippendorff, 2011).

        Observed is the distance between two votes on one item, and expected that between any two.
        Replicates keep the data's ordinal distances.
        """
        labels = self._votes.label_set
        totals = self._label_totals
        if metric == "ratio" and (labels.numbers < 0).any():
            return Estimate(None, why="the ratio scale has no negative numbers")
        if not len(self):
            return Estimate(None, why=NO_SHARED_ITEM)
        distance = label_distances(labels, metric, totals[:, 0])
        to_other_votes = (self._counts @ distance)[self._row, self._label]
        on_item = self._sum_by_item(self._count * to_other_votes) / (self._size - 1)
        observed = self._bootstrap.total(self._item, on_item)
        expected = divide(((distance @ totals) * totals).sum(axis=0), totals.sum(axis=0) - 1)
        return self._estimate(1 - divide(observed, expected))

    def _sum_by_item(self, values: Floats) -> Floats:
        return np.bincount(self._row, values, minlength=len(self)).astype(float)

    def _sum_by_label(self, values: Floats) -> Floats:
        labels = len(self._votes.labels)
        return self._bootstrap.totals(self._item[self._row], self._label, labels, values)

    def _estimate(self, replicates: Floats) -> Estimate:
        if not len(self):
            return Estimate(None, why=NO_SHARED_ITEM)
        return estimate(replicates, len(self), ONE_LABEL)


def ordinal_alpha(counts: Floats) -> float:
    """The value alone, from items × labels in their order. It needs no table of distances."""
    shared = counts[counts.sum(axis=1) >= 2]
    sizes, totals = shared.sum(axis=1), shared.sum(axis=0)
    ranks = np.cumsum(totals) - totals / 2
    ranks -= np.average(ranks, weights=totals)
    observed = ((sizes * (shared @ ranks**2) - (shared @ ranks) ** 2) / (sizes - 1)).sum()
    expected = totals.sum() * (totals @ ranks**2) / (totals.sum() - 1)
    return float(1 - divide(observed, expected))


def all_coefficients(shared: SharedItems, pairs: AnnotatorPairs) -> dict[str, Estimate]:
    """Those on label counts and the means over pairs of annotators, the plainest first."""
    on_counts = shared.agreement()
    plainest = {name: on_counts[name] for name in ("all_agree", "pairwise")}
    return plainest | pairs.means() | on_counts
