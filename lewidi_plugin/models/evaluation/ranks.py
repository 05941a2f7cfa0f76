"""Whether several models differ over the same folds, and which do (Demšar, 2006)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import Floats, divide


@dataclass(frozen=True)
class Ranking:
    #: Each model's mean rank, best first. 1 is the best.
    ranks: dict[str, float]
    #: Friedman's statistic, corrected for ties, and Iman and Davenport's F, which is None
    #: (infinite) when all folds give one order. `p` is that of F.
    chi_square: float
    f: float | None
    p: float
    #: Nemenyi's: two models whose mean ranks are further apart differ at the 5% level.
    critical_difference: float


def rank(names: Sequence[str], losses: Floats) -> Ranking:
    """`losses` is folds × models, and lower is better."""
    from scipy import stats

    folds, models = losses.shape
    ranks = stats.rankdata(losses.round(12), axis=1)
    centred = ranks - (models + 1) / 2
    between, total = (centred.sum(axis=0) ** 2).sum(), (centred**2).sum()
    chi_square = float(divide((models - 1) * between, total, 0.0))
    f = float(divide((folds - 1) * chi_square, round(folds * (models - 1) - chi_square, 9), np.inf))
    q = stats.studentized_range.ppf(0.95, models, np.inf) / np.sqrt(2)
    means = dict(zip(names, ranks.mean(axis=0).tolist(), strict=True))
    return Ranking(
        dict(sorted(means.items(), key=lambda entry: entry[1])),
        chi_square,
        f if np.isfinite(f) else None,
        float(stats.f.sf(f, models - 1, (models - 1) * (folds - 1))),
        float(q * np.sqrt(models * (models + 1) / (6 * folds))),
    )
