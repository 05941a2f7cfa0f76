"""Whether several models differ over the same folds, and which do."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide

SIGNIFICANCE_OF_RANKS = 0.05
#: Beyond these decimals, a difference is an error of floating point.
_EQUAL_TO_DECIMALS = 12
_ZERO_TO_DECIMALS = 9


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
