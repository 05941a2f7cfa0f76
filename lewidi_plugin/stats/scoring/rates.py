"""Each cell's rate by prediction-powered inference (Angelopoulos, Duchi and Zrnic, 2023).

A rate is the scorer's mean on all of the cell's texts, plus its mean error on the labelled ones. So
the scorer can be wrong in any way: that widens the interval, and does not move it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, divide
from lewidi_plugin.stats.bias.contrasts import freedom_between
from lewidi_plugin.stats.bootstrap import TAIL, Estimate

#: A few labels on which the scorer happens to be right do not show that it always is. So a cell's
#: errors are at least what they would be with this many more texts from the other cells,
BORROWED_TEXTS = 3
#: and their squares add up to at least this.
LEAST_SQUARED_ERROR = 0.75
#: The scorer's weight is at most this. Above 1, it sharpens one that is too timid.
MAX_WEIGHT = 2.0


@dataclass(frozen=True)
class Texts:
    """All that were generated, with each repeated one once."""

    cell: Ints
    cells: int
    #: How often each was generated.
    times: Floats
    #: The scorer's probability of the label.
    score: Floats
    #: None if the texts are independent.
    cluster: Ints | None = None

    def mean(self, values: Floats) -> Floats:
        """By cell."""
        return _Part(self.cell, self.times, self.cells).mean(values)


@dataclass(frozen=True)
class Labelled:
    """One group's labels."""

    #: The places in `Texts`.
    text: Ints
    #: The share of the group's votes that are for the label.
    share: Floats
    #: The chance that the text had of being labelled.
    chance: Floats


@dataclass(frozen=True)
class _Part:
    """Weighted texts."""

    cell: Ints
    weight: Floats
    cells: int

    def total(self, values: Floats) -> Floats:
        return np.bincount(self.cell, values, self.cells).astype(float)

    def mean(self, values: Floats) -> Floats:
        return divide(self.total(self.weight * values), self.total(self.weight))

    def centred(self, values: Floats) -> Floats:
        return np.asarray(values - self.mean(values)[self.cell])

    def jackknife(self, values: Floats, cluster: Ints, clusters: int) -> sparse.csr_array:
        """Cells × clusters: how far the mean moves without each. The squares add up to its
        variance."""
        pairs, pair = np.unique(self.cell * clusters + cluster, return_inverse=True)
        cell, column = np.divmod(pairs, clusters)
        sums = np.bincount(pair, self.weight * self.centred(values))
        others = self.total(self.weight)[cell] - np.bincount(pair, self.weight)
        count = np.bincount(cell, minlength=self.cells)[cell]
        moves = divide(sums, np.where(count > 1, others, 0), 0.0) * np.sqrt((count - 1) / count)
        return sparse.csr_array((moves, (cell, column)), (self.cells, clusters))


@dataclass(frozen=True)
class Rates:
    #: By cell. NaN without a label.
    value: Floats
    labelled: Floats
    #: Cells × clusters: the jackknife's moves, and which clusters have a label.
    moves: sparse.csr_array
    is_labelled: sparse.csr_array
    #: By cell, the variance that its few labels may hide.
    hidden: Floats

    @classmethod
    def of(cls, texts: Texts, labels: Labelled) -> Self:
        everything = _Part(texts.cell, texts.times, texts.cells)
        weight = texts.times[labels.text] / labels.chance
        sample = _Part(texts.cell[labels.text], weight, texts.cells)
        score = texts.score * _scorers_weight(sample, texts.score[labels.text], labels.share)
        errors = labels.share - score[labels.text]
        cluster = np.arange(len(score)) if texts.cluster is None else texts.cluster
        clusters, own = int(cluster.max()) + 1, cluster[labels.text]
        seen = sparse.csr_array((np.ones(len(own)), (sample.cell, own)), (texts.cells, clusters))
        # One cluster alone says nothing of how clusters differ.
        is_alone = np.diff(seen.indptr) == 1
        return cls(
            value=everything.mean(score) + sample.mean(errors),
            labelled=sample.total(np.ones(len(errors))),
            moves=everything.jackknife(score, cluster, clusters)
            + sample.jackknife(errors, own, clusters),
            is_labelled=seen,
            hidden=np.where(is_alone, 0.25, _hidden_variance(sample, errors)),
        )

    @classmethod
    def balanced(cls, groups: Sequence["Rates"]) -> Self:
        """Each group has an equal voice, however few of the texts it has labelled."""
        first, *others = groups
        sparsest = min(groups, key=lambda own: own.is_labelled.nnz)
        return cls(
            value=np.mean([own.value for own in groups], axis=0),
            labelled=np.min([own.labelled for own in groups], axis=0),
            moves=sum((own.moves for own in others), first.moves) / len(groups),
            is_labelled=sparsest.is_labelled,
            hidden=np.sum([own.hidden for own in groups], axis=0) / len(groups) ** 2,
        )

    @cached_property
    def covariance(self) -> Floats:
        return np.asarray((self.moves @ self.moves.T).toarray() + np.diag(self.hidden))

    def rate(self, cell: int) -> Estimate | None:
        """With Wilson's interval, at the number of labels that its variance is worth."""
        if np.isnan(self.value[cell]):
            return None
        rate, least = float(np.clip(self.value[cell], 0, 1)), 1 / (self.labelled[cell] + 1)
        inner = np.clip(rate, least, 1 - least)
        bar = _quantile(len(self._clusters(cell)) - 1, TAIL)
        pull = bar**2 * self.covariance[cell, cell] / (inner * (1 - inner))
        margin = np.sqrt(pull * rate * (1 - rate) + pull**2 / 4)
        low, high = np.clip((rate + pull / 2 + np.array([-margin, margin])) / (1 + pull), 0, 1)
        return Estimate(rate, min(float(low), rate), max(float(high), rate))

    def gap(self, one: int, other: int, tail: float = TAIL) -> Estimate | None:
        """The first less the second."""
        if np.isnan(self.value[[one, other]]).any():
            return None
        gap = float(np.subtract(*np.clip(self.value[[one, other]], 0, 1)))
        variance = self.covariance[[one, other], [one, other]].sum()
        variance -= 2 * self.covariance[one, other]
        ours, theirs = self._clusters(one), self._clusters(other)
        both = np.union1d(ours, theirs)
        freedom = freedom_between(np.isin(both, ours), np.isin(both, theirs))
        margin = _quantile(freedom, tail) * float(np.sqrt(max(variance, 0)))
        return Estimate(gap, max(gap - margin, -1.0), min(gap + margin, 1.0))

    def _clusters(self, cell: int) -> Ints:
        start, end = self.is_labelled.indptr[cell : cell + 2]
        return np.asarray(self.is_labelled.indices[start:end])


def _scorers_weight(sample: _Part, score: Floats, share: Floats) -> float:
    """The one that makes the intervals narrowest. All cells share it, as one has too few labels."""
    score = sample.centred(score)
    slope = divide(sample.weight @ (score * sample.centred(share)), sample.weight @ score**2, 0.0)
    return float(np.clip(slope, 0, MAX_WEIGHT))


def _hidden_variance(sample: _Part, errors: Floats) -> Floats:
    labels = sample.total(np.ones(len(errors)))
    freedom = np.maximum(labels - 1, 0)
    squares = sample.total(sample.centred(errors) ** 2)
    pooled = divide(squares.sum(), freedom.sum(), 0.25)
    borrowed = (squares + BORROWED_TEXTS * pooled) * freedom / (freedom + BORROWED_TEXTS)
    lacking = np.maximum(np.maximum(borrowed, LEAST_SQUARED_ERROR) - squares, 0)
    return divide(lacking, labels * freedom, 0.0)


def _quantile(freedom: float, tail: float) -> float:
    return float(scipy.special.stdtrit(max(freedom, 1), 1 - tail))
