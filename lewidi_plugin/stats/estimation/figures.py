"""The figures that are estimated, and Krippendorff's alpha from the sums that it is made of."""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.coefficients import label_distances, own_metric
from lewidi_plugin.stats.bootstrap import Estimate


@dataclass(frozen=True)
class EstimatedGroup:
    label_rates: dict[str, Estimate]


@dataclass(frozen=True)
class Figures:
    alpha: Estimate
    label_rates: dict[str, Estimate]
    groups: dict[str, EstimatedGroup]


def distances(votes: Votes, totals: Floats) -> Floats:
    return label_distances(votes.label_set, own_metric(votes.label_set), totals)


def disagreements(counts: Floats, distance: Floats) -> Floats:
    """Each item's part in the observed disagreement. An item with one vote has none."""
    return divide(row_sums((counts @ distance) * counts), row_sums(counts) - 1, 0.0)


def expected_disagreement(totals: Floats, distance: Floats) -> float:
    return float(divide(totals @ distance @ totals, totals.sum() - 1))


def around(value: float, margin: float, lowest: float = 0.0) -> Estimate:
    """The value ± the margin, within what is possible."""
    if not np.isfinite(value):
        return Estimate(None, why="only one label was given, so chance explains all agreement")
    low, middle, high = np.clip([value - margin, value, value + margin], lowest, 1).tolist()
    return Estimate(middle, low, high)


def rates_around(votes: Votes, rates: Floats, margins: Floats) -> dict[str, Estimate]:
    columns = zip(votes.label_set.columns, rates.tolist(), margins.tolist(), strict=True)
    return {label: around(rate, margin) for label, rate, margin in columns}


def unknown_rates(votes: Votes, why: str) -> dict[str, Estimate]:
    return dict.fromkeys(votes.label_set.columns, Estimate(None, why=why))
