"""Tests of whether a score differs between the items of two values of a field."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
import scipy

from lewidi_plugin.data.arrays import ROUNDING_ERROR, Floats, Ints, Mask, cross_tabulate, divide
from lewidi_plugin.data.fields import FieldValues, field_named
from lewidi_plugin.data.names import comparable

#: With fewer items of a value, nothing is tested or quoted.
MIN_ITEMS = 10
#: More clusters than this are joined into this many, which errs on the wide side.
MAX_CLUSTERS = 500

_USUAL_CLUSTERS = ("template", "prompt")


@dataclass(frozen=True)
class Clusters:
    """Items that resemble each other, such as the texts from one prompt."""

    field: str
    #: Each item's.
    codes: Ints

    def jackknife(self, items: Ints, scores: Floats) -> tuple[Floats, Mask]:
        """For each column of `scores` and each cluster, how far the mean moves without it, scaled
        so that the squares add up to the mean's variance. With that, which clusters are there."""
        cluster, size = self.codes[items] % MAX_CLUSTERS, min(self.codes.max() + 1, MAX_CLUSTERS)
        counts = np.bincount(cluster, minlength=size)
        columns = np.tile(np.arange(scores.shape[1]), len(items))
        centred = scores - divide(scores.sum(axis=0), len(items))
        shape = (scores.shape[1], size)
        sums = cross_tabulate(columns, cluster.repeat(scores.shape[1]), shape, centred.ravel())
        clusters = int(np.count_nonzero(counts))
        scale = np.sqrt(max(clusters - 1, 0) / max(clusters, 1))
        return divide(sums, len(items) - counts) * scale, counts > 0


def clusters_of(data: pd.DataFrame, named: str | None, by: Sequence[str]) -> Clusters | None:
    """Unless a field is named, it is one called template or prompt whose values repeat."""
    if named and comparable(named) == "none":
        return None
    usual = (name for name in _USUAL_CLUSTERS if name not in map(comparable, by))
    for field in [named] if named else filter(None, (field_named(data, name) for name in usual)):
        codes = FieldValues(data, field).clusters
        if len(codes) and codes.max() + 1 < len(codes):
            return Clusters(field, codes)
    return None


def freedom_between(one: Mask, other: Mask) -> float:
    """The degrees of freedom of a difference between means over these two sets of clusters."""
    sizes = np.array([one.sum(), other.sum()], dtype=float)
    if (one & other).any() or sizes.min() < 2:
        return float(sizes.min() - 1)
    return float((1 / sizes).sum() ** 2 / (1 / (sizes**2 * (sizes - 1))).sum())


@dataclass(frozen=True)
class Tested:
    """Pairs of values × scores. NaN where there are too few items."""

    gap: Floats
    #: The gap in standard errors, and its two-sided p-value.
    z: Floats
    p: Floats

    @property
    def count(self) -> int:
        return int(np.isfinite(self.p).sum())


class Contrasts:
    def __init__(self, by_value: Mapping[str, Mask], clusters: Clusters | None) -> None:
        self.pairs = list(combinations(by_value, 2))
        self._members = np.array(list(by_value.values()))
        self._first, self._second = np.triu_indices(len(by_value), k=1)
        self._clusters = clusters

    def of(self, items: Ints, scores: Floats) -> Tested:
        """Student's t for each pair and each column of `scores`, which has a row for each item.

        The standard error is the largest of Welch's, that under a permutation of the items, and
        the jackknife's over clusters. Either of the first two alone misleads on a rare label.
        """
        members, pair = self._members[:, items].astype(float), (self._first, self._second)
        counts = members.sum(axis=1, keepdims=True)
        means = divide(members @ scores, counts)
        squares = np.maximum(members @ scores**2 - counts * means**2, 0)
        (n, m), (ours, theirs) = (counts[own] for own in pair), (squares[own] for own in pair)
        gap = means[self._first] - means[self._second]
        welch = divide(ours, n * (n - 1)) + divide(theirs, m * (m - 1))
        total = ours + theirs + divide(n * m, n + m) * gap**2
        variance = np.maximum(welch, divide(total * (n + m), (n + m - 1) * n * m))
        freedom = np.minimum(n, m) - 1
        if self._clusters:
            between, over_clusters = self._over_clusters(self._clusters, items, scores)
            variance, freedom = np.maximum(variance, between), np.minimum(freedom, over_clusters)
        is_tested = (np.minimum(n, m) >= MIN_ITEMS) & (freedom >= 1)
        z = np.where(is_tested, np.abs(gap) / np.sqrt(variance + ROUNDING_ERROR**2), np.nan)
        p = 2 * scipy.special.stdtr(np.maximum(freedom, 1), -z)
        return Tested(np.where(is_tested, gap, np.nan), z, p)

    def _over_clusters(
        self, clusters: Clusters, items: Ints, scores: Floats
    ) -> tuple[Floats, Floats]:
        found = [clusters.jackknife(items[own], scores[own]) for own in self._members[:, items]]
        moves = np.array([own for own, _ in found]).transpose(1, 0, 2)
        products, (first, second) = moves @ moves.transpose(0, 2, 1), (self._first, self._second)
        variance = (
            products[:, first, first] + products[:, second, second] - 2 * products[:, first, second]
        )
        freedom = [
            freedom_between(found[one][1], found[other][1])
            for one, other in zip(first, second, strict=True)
        ]
        return variance.T, np.array(freedom)[:, None]
