"""How far apart two labels are: Krippendorff's δ², for alpha and cross kappa."""

from typing import Literal

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide
from lewidi_plugin.data.labels import LabelSet, Scale

Metric = Scale | Literal["masi", "jaccard"]


def own_metric(labels: LabelSet) -> Metric:
    return labels.scale if labels.options is None else "masi"


def further_metrics(labels: LabelSet) -> tuple[Metric, ...]:
    """The metrics under which alpha is reported by name, beside the control's own."""
    if labels.is_multiple:
        return ("nominal", "jaccard", "masi")
    return () if labels.scale == "nominal" else ("nominal", "ordinal", "interval", "ratio")


def distances(labels: LabelSet, metric: Metric, totals: Floats) -> Floats:
    """Labels × labels. The ordinal metric depends on how often each label was given."""
    if metric == "nominal":
        return 1 - np.eye(len(labels.names))
    if metric in ("masi", "jaccard"):
        return _between_sets(labels, metric == "masi")
    places = np.cumsum(totals) - totals / 2 if metric == "ordinal" else labels.numbers
    gaps: Floats = places[:, None] - places
    if metric == "ratio":
        gaps = divide(gaps, places[:, None] + places, 0.0)
    return gaps**2


def _between_sets(labels: LabelSet, masi: bool) -> Floats:
    """1 − Jaccard's index. MASI (Passonneau, 2006) first scales the index: by 2/3 where one set
    holds the other, and by 1/3 where they only overlap."""
    options = labels.options or ()
    ticked = np.array(
        [[isinstance(v, frozenset) and option in v for option in options] for v in labels.values],
        dtype=float,
    ).reshape(len(labels.values), len(options))
    both, sizes = ticked @ ticked.T, ticked.sum(axis=1)
    either = sizes[:, None] + sizes - both
    similarity = divide(both, either, 1.0)
    if masi:
        nested = both == np.minimum(sizes[:, None], sizes)
        similarity *= np.where(both == either, 1, np.where(nested, 2 / 3, 1 / 3))
    return 1 - similarity
