"""How well predictions match labels. Every score is NaN where it is undefined."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, divide, row_sums
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.stats.aggregation.ties import sole_leader

#: A score's name → its value.
Scores = dict[str, float]

HARD_SCORES = ("micro_f1", "macro_f1")
SOFT_SCORES = ("cross_entropy", "jensen_shannon", "entropy_correlation")

_LEAST_PROBABILITY = 1e-12
#: Entropies that vary less than this differ only by rounding.
_LEAST_SPREAD = 1e-7

Value = TypeVar("Value")


@dataclass(frozen=True)
class ScoreSheet(Generic[Value]):
    """A model's scores against each scheme's labels, each group's, and within each `--by` value."""

    schemes: dict[str, dict[str, Value]]
    groups: dict[str, dict[str, Value]]
    by: dict[str, dict[str, Value]]


def cross_entropy(truth: Floats, predicted: Floats) -> float:
    """How surprised a model is by the votes: the mean of −Σ truth · log predicted, in nats.

    Parameters
    ----------
    truth, predicted : ndarray of shape (n_items, n_labels)
        Soft labels.

    Returns
    -------
    float
        Lower is better.
    """
    return _mean(-row_sums(truth * np.log(np.maximum(predicted, _LEAST_PROBABILITY))))


def jensen_shannon(truth: Floats, predicted: Floats) -> float:
    """The mean Jensen-Shannon divergence (Lin, 1991): how far each is from their midpoint.

    Parameters
    ----------
    truth, predicted : ndarray of shape (n_items, n_labels)
        Soft labels.

    Returns
    -------
    float
        In nats, from 0 to log 2. It is the divergence, and not its square root.
    """
    middle = (truth + predicted) / 2
    divergences = scipy.special.rel_entr(truth, middle) + scipy.special.rel_entr(predicted, middle)
    return _mean(row_sums(divergences) / 2)


def entropy_correlation(truth: Floats, predicted: Floats) -> float:
    """Whether a model is unsure where people disagree (Uma et al., 2021).

    Parameters
    ----------
    truth, predicted : ndarray of shape (n_items, n_labels)
        Soft labels.

    Returns
    -------
    float
        Pearson's r between their entropies, item by item.
    """
    entropies = np.array([row_sums(scipy.special.entr(soft)) for soft in (truth, predicted)])
    if len(truth) < 2 or entropies.std(axis=1).min() <= _LEAST_SPREAD:
        return np.nan
    return float(np.corrcoef(entropies)[0, 1])


def f1(truth: Ints, predicted: Ints, average: Literal["micro", "macro"]) -> float:
    """The harmonic mean of precision and recall, as scikit-learn computes it.

    Parameters
    ----------
    truth, predicted : ndarray of shape (n_items,)
        Label codes.
    average : {"micro", "macro"}
        "micro" is the accuracy. "macro" is the mean over the labels that are true or predicted.

    Returns
    -------
    float
    """
    from sklearn.metrics import f1_score

    if not len(truth):
        return np.nan
    # With nearly as many labels as items, it warns that this could be a regression.
    with warnings.catch_warnings(action="ignore"):
        return float(f1_score(truth, predicted, average=average))


def score_predictions(
    analysis: ChoiceAnalysis, items: Ints, soft: Floats, hard: Ints, by_value: Mapping[str, Mask]
) -> ScoreSheet[float]:
    """`soft` and `hard` have a row for each of `items`. Within a value of `by_value`, the truth is
    the balanced soft label and the majority's hard one."""
    multiple = analysis.votes.label_set.is_multiple

    def against(true_soft: Floats, true_hard: Ints, rows: Mask) -> Scores:
        chosen = items[rows]
        return _scores(true_soft[chosen], true_hard[chosen], soft[rows], hard[rows], multiple)

    every_row = np.ones(len(items), dtype=bool)
    return ScoreSheet(
        schemes={
            name: against(labels.soft, labels.hard, every_row)
            for name, labels in analysis.schemes.items()
        },
        groups={
            name: against(own, _group_labels(own, multiple), ~np.isnan(own[items, 0]))
            for name, own in analysis.group_soft.items()
        },
        by={
            value: against(analysis.balanced.soft, analysis.majority.hard, has_value[items])
            for value, has_value in by_value.items()
        },
    )


def _scores(true_soft: Floats, true_hard: Ints, soft: Floats, hard: Ints, multiple: bool) -> Scores:
    soft = soft.astype(float)
    if multiple:
        true_soft, soft = _as_yes_or_no(true_soft), _as_yes_or_no(soft)
    true_soft, soft = np.clip(true_soft, 0, 1), np.clip(soft, 0, 1)
    is_decided = true_hard != MISSING
    true_hard, hard = true_hard[is_decided], hard[is_decided]
    return {
        "micro_f1": f1(true_hard, hard, "micro"),
        "macro_f1": f1(true_hard, hard, "macro"),
        "cross_entropy": cross_entropy(true_soft, soft),
        "jensen_shannon": jensen_shannon(true_soft, soft),
        "entropy_correlation": entropy_correlation(true_soft, soft),
    }


def _as_yes_or_no(ticks: Floats) -> Floats:
    """A row for each item and option."""
    return np.column_stack([1 - ticks.ravel(), ticks.ravel()])


def _group_labels(soft: Floats, multiple: bool) -> Ints:
    soft = np.nan_to_num(soft)
    if multiple:
        return np.where(soft == 0.5, MISSING, soft > 0.5)
    return sole_leader(soft)


def _mean(values: Floats) -> float:
    return float(divide(values.sum(), len(values)))
