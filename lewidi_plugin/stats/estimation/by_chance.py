"""Estimates under a plan for a group: prediction-powered inference with known chances.

Each item that lacks the group's vote gets a predicted one. The planned items show how wrong the
predictions are, and that error, weighed by 1 ÷ chance, is added back. So a poor prediction widens
the interval and biases nothing (Angelopoulos et al., 2023).
"""

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, divide, row_sums
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import TAIL, Estimate
from lewidi_plugin.stats.estimation.figures import (
    EstimatedGroup,
    Figures,
    around,
    disagreements,
    distances,
    expected_disagreement,
    rates_around,
)
from lewidi_plugin.stats.planning.progress import PlanArrays


class WithPredictedVotes:
    """`predicted` is items × labels, from fits that did not see the item.

    Votes that the group gave outside the plan count as they are. So an earlier plan needs no
    weights: the latest one drew from all that was left.
    """

    def __init__(self, votes: Votes, group: str, planned: PlanArrays, predicted: Floats) -> None:
        self._votes = votes
        self._group = group
        own = votes.by_group[group]
        is_answered = own.sizes[planned.item] > 0
        self._sample = planned.item[is_answered]
        self._predicted = predicted[self._sample]
        self._given = own.weighted_shares()[self._sample]
        #: The items that the plan drew from.
        self._is_filled = own.sizes == 0
        self._is_filled[self._sample] = True
        self._weights = _weights(planned.chance[is_answered], int(self._is_filled.sum()))

        self._own_known = own.counts * ~self._is_filled[:, None]
        self._known = votes.counts - own.counts + self._own_known
        #: Items × labels: a vote for each item that the plan drew from, which is right in sum.
        self._filling = predicted * self._is_filled[:, None]
        self._filling[self._sample] += self._weights[:, None] * (self._given - self._predicted)

    def figures(self) -> Figures:
        own = EstimatedGroup(self._rates(self._own_known))
        return Figures(self._alpha(), self._rates(self._known), {self._group: own})

    def _rates(self, known: Floats) -> dict[str, Estimate]:
        outcomes = self._votes.label_set.outcomes
        totals = (known + self._filling).sum(axis=0)
        margins = [self._margin(outcome / totals.sum()) for outcome in outcomes.T]
        return rates_around(self._votes, totals @ outcomes / totals.sum(), np.array(margins))

    def _alpha(self) -> Estimate:
        """Its margin is by the delta method."""
        known, sizes = self._known, row_sums(self._known)
        is_shared = sizes + self._is_filled >= 2
        totals = (known + self._filling)[is_shared].sum(axis=0)
        distance = distances(self._votes, totals)
        to_known = known @ distance
        # Items × labels: the item's disagreement, had the group given that label.
        if_given = divide(row_sums(to_known * known)[:, None] + 2 * to_known, sizes[:, None], 0.0)
        observed = disagreements(known[~self._is_filled], distance).sum()
        observed += (if_given * self._filling).sum()
        expected = expected_disagreement(totals, distance)
        if not expected > 0:
            return around(np.nan, 0.0)
        in_expected = 2 * distance @ totals / (totals.sum() - 1)
        effects = (observed / expected * in_expected - if_given[self._sample]) / expected
        return around(1 - observed / expected, self._margin(effects), lowest=-1.0)

    def _margin(self, effects: Floats) -> float:
        """`effects` is what each label would add to a figure, on each item of the sample or all.

        The variance is Hájek's (1964). With a rare label, a sample can miss all the large errors,
        so the variance is at least what the predictions themselves expect.
        """
        weights, predicted = self._weights, self._predicted
        parts = weights * (weights - 1)
        if not parts.any():
            return 0.0
        errors = row_sums((self._given - predicted) * effects)
        errors -= np.average(errors, weights=weights)
        spread = row_sums(predicted * effects**2) - row_sums(predicted * effects) ** 2
        variance = max(parts @ errors**2, parts @ spread)
        freedom = max(np.count_nonzero(parts) - 1, 1)
        return float(scipy.special.stdtrit(freedom, 1 - TAIL) * np.sqrt(variance))


def _weights(chances: Floats, items: int) -> Floats:
    """1 ÷ chance, with the part above 1 scaled so that the sample stands for just these items.

    That also makes up for planned items that have not been answered yet.
    """
    others = 1 / chances - 1
    if not others.any():
        others = np.ones(len(chances))
    return np.asarray(1 + others * (items - len(chances)) / others.sum())
