"""Bradley and Terry's (1952) strengths of systems, from the outcomes of their duels."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Ints, Mask, cross_tabulate
from lewidi_plugin.stats.bootstrap import TAIL, Estimate
from lewidi_plugin.stats.claims import FALSE_CLAIMS

MAX_SYSTEMS = 500
#: More clusters than this are joined into this many.
_MAX_CLUSTERS = 100
#: A few clusters can agree by luck. So a variance is at least this share of what it would be if all
#: duels were independent and none a tie.
_LEAST_VARIANCE = 0.5
_NEWTON_STEPS = 100
#: In the logarithm of a strength.
_LONGEST_STEP = 2.0
_SETTLED = 1e-10

NEVER_LOST = "it never lost"
NEVER_WON = "it never won"
ONE_WAY = "its duels with the others went all one way"
NOT_CONNECTED = "no comparison connects it with the others"
ONE_CLUSTER = "it was compared on only one prompt"


@dataclass(frozen=True)
class Duels:
    """Its arrays have an entry for each duel."""

    one: Ints
    other: Ints
    #: For the first: 1 for a win, and a half for a tie.
    score: Floats
    weight: Floats
    cluster: Ints

    def where(self, keep: Mask) -> Self:
        return type(self)(*(own[keep] for own in vars(self).values()))

    def wins(self, systems: int) -> Floats:
        """Winners × losers."""
        shape = (systems, systems)
        return np.asarray(
            cross_tabulate(self.one, self.other, shape, self.weight * self.score)
            + cross_tabulate(self.other, self.one, shape, self.weight * (1 - self.score))
        )


class Strengths:
    """As logarithms with a mean of 0. Its arrays are over all systems.

    A strength is finite only among systems that have each beaten each other, at least by way of
    others. So only the largest such set is ranked.
    """

    def __init__(self, duels: Duels, systems: int) -> None:
        self._wins = duels.wins(systems)
        self.is_ranked = _largest_circle(self._wins)
        self._duels = duels.where(self.is_ranked[duels.one] & self.is_ranked[duels.other])
        self.values = _fitted(self._duels.wins(systems))

    def estimate(self, system: int) -> Estimate:
        if not self.is_ranked[system]:
            return Estimate(None, why=self._why_unranked(system))
        value = float(self.values[system])
        if self.freedom[system] < 1:
            return Estimate(value, why=ONE_CLUSTER)
        variance = max((self.moves[:, system] ** 2).sum(), self.least_covariance[system, system])
        margin = float(np.sqrt(variance) * -scipy.special.stdtrit(self.freedom[system], TAIL))
        return Estimate(value, value - margin, value + margin)

    @property
    def moves(self) -> Floats:
        """Clusters × systems: how far each strength moves without the cluster, by one step of
        Newton's. They are scaled so that their squares add up to the jackknife's variance."""
        return self._jackknife[0]

    @property
    def freedom(self) -> Ints:
        """The degrees of freedom of each system's variance."""
        return self._jackknife[1]

    @cached_property
    def least_covariance(self) -> Floats:
        _, information = _slope(self._duels.wins(len(self.values)), self.values)
        return _LEAST_VARIANCE * _inverse(information)

    @cached_property
    def _jackknife(self) -> tuple[Floats, Ints]:
        systems, cluster = len(self.values), self._duels.cluster % _MAX_CLUSTERS
        _, information = _slope(self._duels.wins(systems), self.values)
        moves, clusters = np.zeros((_MAX_CLUSTERS, systems)), np.zeros(systems, dtype=int)
        present = np.unique(cluster)
        for one in present.tolist():
            gradient, own = _slope(self._duels.where(cluster == one).wins(systems), self.values)
            moves[one] = _inverse(information - own) @ gradient
            clusters += np.diag(own) > 0
        return moves * np.sqrt(1 - 1 / max(len(present), 1)), clusters - 1

    @cached_property
    def is_connected(self) -> Mask:
        """With the ranked systems or, where there are none, with most others."""
        _, part = scipy.sparse.csgraph.connected_components(self._wins > 0, directed=False)
        main = np.bincount(part, self.is_ranked if self.is_ranked.any() else None).argmax()
        return np.asarray((part == main) & (self._wins + self._wins.T).any(axis=1))

    @cached_property
    def order(self) -> Floats:
        """Values that put the connected systems in order, and are no strengths. Where some are not
        ranked, each two that have met get one tie more."""
        if (self.is_ranked == self.is_connected).all():
            return self.values
        return _fitted(self._wins + (self._wins + self._wins.T > 0) / 2)

    def _why_unranked(self, system: int) -> str:
        if not self.is_connected[system]:
            return NOT_CONNECTED
        won, lost = self._wins[system].any(), self._wins[:, system].any()
        return ONE_WAY if won and lost else NEVER_LOST if won else NEVER_WON


def reversed_pair(one: Strengths, other: Strengths, comparisons: int) -> tuple[int, int] | None:
    """The two systems that most clearly stand in opposite orders, the first's better one first.

    Each order must be significant by itself, and the two leads must differ by Bonferroni's rule.
    """
    can_differ = one.is_ranked & other.is_ranked & (one.freedom > 0) & (other.freedom > 0)
    pairs = int(can_differ.sum() * (can_differ.sum() - 1))
    freedom = np.minimum(one.freedom, other.freedom).clip(min=1)

    def p_value(values: Floats, moves: Floats, least: Floats) -> Floats:
        variance = np.maximum(_of_differences(moves.T @ moves), _of_differences(least))
        t = np.subtract.outer(values, values) / np.sqrt(variance.clip(min=1e-12))
        return np.asarray(scipy.special.stdtr(np.minimum.outer(freedom, freedom), -t))

    p = p_value(
        one.values - other.values,
        one.moves - other.moves,
        one.least_covariance + other.least_covariance,
    )
    is_reversed = (
        np.outer(can_differ, can_differ)
        & (p * pairs * comparisons < FALSE_CLAIMS)
        & (p_value(one.values, one.moves, one.least_covariance) < TAIL)
        & (p_value(-other.values, other.moves, other.least_covariance) < TAIL)
    )
    better, worse = np.unravel_index(np.where(is_reversed, p, 1).argmin(), p.shape)
    return (int(better), int(worse)) if is_reversed.any() else None


def _of_differences(covariance: Floats) -> Floats:
    return np.asarray(np.add.outer(np.diag(covariance), np.diag(covariance)) - 2 * covariance)


def _largest_circle(wins: Floats) -> Mask:
    _, circle = scipy.sparse.csgraph.connected_components(wins > 0, connection="strong")
    sizes, duels = np.bincount(circle), np.bincount(circle, wins.sum(axis=0) + wins.sum(axis=1))
    largest = np.lexsort((duels, sizes))[-1]
    return np.asarray((circle == largest) & (sizes[largest] > 1))


def _fitted(wins: Floats) -> Floats:
    values = np.zeros(len(wins))
    for _ in range(_NEWTON_STEPS):
        gradient, information = _slope(wins, values)
        step = _inverse(information) @ gradient
        values += step / max(1, np.abs(step).max() / _LONGEST_STEP)
        if np.abs(step).max() < _SETTLED:
            break
    return values


def _slope(wins: Floats, values: Floats) -> tuple[Floats, Floats]:
    """The gradient of the log-likelihood, and the information."""
    duels, chance = wins + wins.T, scipy.special.expit(np.subtract.outer(values, values))
    spread = duels * chance * chance.T
    return (wins - duels * chance).sum(axis=1), np.diag(spread.sum(axis=1)) - spread


def _inverse(information: Floats) -> Floats:
    """To shift all strengths alike changes nothing, so it is singular. This keeps their mean."""
    return np.asarray(np.linalg.pinv(information, rcond=1e-10, hermitian=True))
