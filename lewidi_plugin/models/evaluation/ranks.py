"""Whether several models differ over the same folds, and which do."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide
from lewidi_plugin.models.evaluation.compared_models import ComparedModel

SIGNIFICANCE_OF_RANKS = 0.05
#: Beyond these decimals, a difference is an error of floating point.
_EQUAL_TO_DECIMALS = 12
_ZERO_TO_DECIMALS = 9

CLASSIFIERS = "classifiers"
WAYS_OF_TRAINING = "ways_of_training"
PREDICTORS = "predictors"

#: For each question, the answer that a model stands for, or None if it takes no part.
_ANSWER_OF: dict[str, Callable[[ComparedModel], str | None]] = {
    CLASSIFIERS: lambda model: model.cell.classifier if model.cell else None,
    WAYS_OF_TRAINING: lambda model: model.cell.way.title if model.cell else None,
    PREDICTORS: lambda model: None if model.cell else model.name,
}


@dataclass(frozen=True)
class Ranking:
    #: Each model's mean rank, best first. 1 is the best.
    ranks: dict[str, float]
    #: Friedman's statistic, corrected for ties.
    chi_square: float
    #: Iman and Davenport's F, which is None (infinite) when all folds give one order, and its p.
    f: float | None
    p: float
    #: Nemenyi's: two models whose mean ranks are further apart differ at the 5% level.
    critical_difference: float


def rank_models(names: Sequence[str], losses: Floats) -> Ranking:
    """Rank the models in each fold, and test whether their mean ranks differ.

    With N folds and k models, F = (N − 1) χ² ÷ (N (k − 1) − χ²) for Friedman's χ². The critical
    difference is q √(k (k + 1) ÷ 6N), where q is the studentised range's quantile ÷ √2.

    Parameters
    ----------
    names : sequence of str
    losses : ndarray of shape (n_folds, n_models)
        Lower is better.

    Returns
    -------
    Ranking

    References
    ----------
    Demšar (2006), section 3.2.2.
    """
    from scipy import stats

    folds, models = losses.shape
    ranks = stats.rankdata(losses.round(_EQUAL_TO_DECIMALS), axis=1)
    centred = ranks - (models + 1) / 2
    between_models = (centred.sum(axis=0) ** 2).sum()
    chi_square = float(divide((models - 1) * between_models, (centred**2).sum(), 0.0))
    unexplained = round(folds * (models - 1) - chi_square, _ZERO_TO_DECIMALS)
    f = float(divide((folds - 1) * chi_square, unexplained, np.inf))
    q = stats.studentized_range.ppf(1 - SIGNIFICANCE_OF_RANKS, models, np.inf) / np.sqrt(2)
    mean_ranks = dict(zip(names, ranks.mean(axis=0).tolist(), strict=True))
    return Ranking(
        ranks={name: mean_ranks[name] for name in sorted(names, key=lambda name: mean_ranks[name])},
        chi_square=chi_square,
        f=f if np.isfinite(f) else None,
        p=float(stats.f.sf(f, models - 1, (models - 1) * (folds - 1))),
        critical_difference=float(q * np.sqrt(models * (models + 1) / (6 * folds))),
    )


def rank_by_question(
    models: Sequence[ComparedModel], losses: Mapping[str, Floats]
) -> dict[str, dict[str, Ranking]]:
    """Question → score → ranking, for the questions that have two answers or more.

    `losses` has folds × models for each score. In a fold, an answer scores its models' mean.
    """
    rankings = {}
    for question, answer_of in _ANSWER_OF.items():
        places = defaultdict(list)
        for place, model in enumerate(models):
            if (answer := answer_of(model)) is not None:
                places[answer].append(place)
        if len(places) > 1:
            rankings[question] = {score: _rank(places, own) for score, own in losses.items()}
    return rankings


def _rank(places: Mapping[str, list[int]], losses: Floats) -> Ranking:
    means = np.column_stack([losses[:, own].mean(axis=1) for own in places.values()])
    return rank_models(list(places), np.nan_to_num(means))
