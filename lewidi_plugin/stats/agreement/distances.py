"""How far apart two labels are: Krippendorff's δ², for alpha and cross kappa."""

from typing import Literal

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide
from lewidi_plugin.data.labels import LabelSet, Scale

Metric = Scale | Literal["masi", "jaccard"]

#: Thousands of sets of ticks are compared in parts, to save memory.
_SETS_AT_A_TIME = 200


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
