"""How well predictions match labels. Every score is NaN where it is undefined."""

from collections.abc import Mapping

import numpy as np
from scipy import special

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, divide, row_sums
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.results import Analysis

#: By kind ("schemes", "groups" or "by"), by name, by score.
Scores = dict[str, dict[str, dict[str, float]]]

_LEAST_PROBABILITY = 1e-12


def cross_entropy(p: Floats, q: Floats) -> float:
    """The mean of −Σ p log q, in nats."""
    return _mean(-row_sums(p * np.log(np.maximum(q, _LEAST_PROBABILITY))))


def jensen_shannon(p: Floats, q: Floats) -> float:
    """The mean divergence (Lin, 1991) in nats, and not its square root."""
    middle = (p + q) / 2
    return _mean(row_sums(special.rel_entr(p, middle) + special.rel_entr(q, middle)) / 2)


def entropy_correlation(p: Floats, q: Floats) -> float:
    """Pearson's r between the entropies (Uma et al., 2021): does it doubt where people do?"""
    entropies = np.array([row_sums(special.entr(soft)) for soft in (p, q)])
    varies = len(p) > 1 and entropies.std(axis=1).min() > 1e-7
    return float(np.corrcoef(entropies)[0, 1]) if varies else np.nan


def micro_f1(truth: Ints, predicted: Ints) -> float:
    """With one label for each item, this is the accuracy."""
    return _mean((truth == predicted).astype(float))


def macro_f1(truth: Ints, predicted: Ints) -> float:
    """The mean F1 of the labels that are true or predicted somewhere."""
    sizes = np.bincount(np.append(truth, predicted))
    hits = np.bincount(truth[truth == predicted], minlength=len(sizes))
    return _mean(divide(2 * hits, sizes)[sizes > 0])


def score(
    analysis: Analysis, items: Ints, soft: Floats, hard: Ints, slices: Mapping[str, Mask]
) -> Scores:
    """Predictions for some items, against each scheme, each group, and `balanced` in each slice."""
    multiple = hard.ndim > 1

    def against(their_soft: Floats, their_hard: Ints, rows: Mask) -> dict[str, float]:
        p, q = their_soft[items[rows]], soft[rows].astype(float)
        truth, predicted = their_hard[items[rows]].ravel(), hard[rows].ravel()
        if multiple:
            # Each option counts as a yes-or-no question.
            p, q = (np.column_stack([1 - ticks.ravel(), ticks.ravel()]) for ticks in (p, q))
        p, q, decided = np.clip(p, 0, 1), np.clip(q, 0, 1), truth != MISSING
        return {
            "micro_f1": micro_f1(truth[decided], predicted[decided]),
            "macro_f1": macro_f1(truth[decided], predicted[decided]),
            "cross_entropy": cross_entropy(p, q),
            "jensen_shannon": jensen_shannon(p, q),
            "entropy_correlation": entropy_correlation(p, q),
        }

    def own_label(shares: Floats) -> Ints:
        shares = np.nan_to_num(shares)
        return np.where(shares == 0.5, MISSING, shares > 0.5) if multiple else sole_leader(shares)

    every, balanced = np.ones(len(items), dtype=bool), analysis.schemes["balanced"]
    return {
        "schemes": {name: against(s.soft, s.hard, every) for name, s in analysis.schemes.items()},
        "groups": {
            name: against(own, own_label(own), ~np.isnan(own[items, 0]))
            for name, own in analysis.group_soft.items()
        },
        "by": {
            value: against(balanced.soft, analysis.schemes["votes"].hard, chosen[items])
            for value, chosen in slices.items()
        },
    }


def _mean(values: Floats) -> float:
    return float(divide(values.sum(), len(values)))
