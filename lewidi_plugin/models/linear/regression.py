"""Logistic regression on soft labels, for single choices, ordered scales and multiple choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import optimize, special

from lewidi_plugin.data.arrays import Floats, row_sums
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.models.text.features import Matrix

#: How many ways the probabilities on an ordered scale can bend with the text.
ORDERED_SHAPES = 6

_SOLVER = {"maxiter": 80, "maxcor": 6, "ftol": 1e-5, "gtol": 1e-3}


def probabilities(logits: Floats, multiple: bool) -> Floats:
    """Over the last axis: of each label, or of a tick on each option."""
    found: Floats = special.expit(logits) if multiple else special.softmax(logits, axis=-1)
    return found


@dataclass(frozen=True)
class Link:
    """How a linear model's outputs become probabilities."""

    #: Outputs × labels: what each output adds to the labels' logits.
    basis: Floats
    multiple: bool

    @classmethod
    def of(cls, labels: LabelSet) -> Self:
        if labels.is_multiple:
            return cls(np.eye(len(labels.columns), dtype=np.float32), multiple=True)
        # Cosines are orthonormal contrasts, so no label is favoured. On an ordered scale the
        # fast ones are damped, and neighbouring labels learn from each other's votes.
        size, ordered = len(labels.names), labels.scale != "nominal"
        waves = np.arange(1, min(size, ORDERED_SHAPES + 1) if ordered else size)[:, None]
        basis = np.cos(np.pi * waves * (np.arange(size) + 0.5) / size) * np.sqrt(2 / size)
        return cls((basis / waves if ordered else basis).astype(np.float32), multiple=False)

    def logits(self, shares: Floats) -> Floats:
        found: Floats = special.logit(shares) if self.multiple else np.log(shares)
        return found

    def loss(self, logits: Floats, targets: Floats, weights: Floats) -> tuple[float, Floats]:
        """The weighted cross-entropy, and its gradient in the logits."""
        if self.multiple:
            losses = row_sums(np.logaddexp(0, logits) - targets * logits)
            predicted = special.expit(logits)
        else:
            logits = np.clip(logits, -60, 60)
            odds = np.exp(logits)
            totals = row_sums(odds)
            losses, predicted = np.log(totals) - row_sums(targets * logits), odds / totals[:, None]
        return float(weights @ losses), (predicted - targets) * weights[:, None]


class Targets(NamedTuple):
    #: Rows × labels, with no probability of zero.
    soft: Floats
    weights: Floats

    @property
    def mean(self) -> Floats:
        mean: Floats = self.weights @ self.soft / self.weights.sum()
        return mean


def fit_slopes(
    x: Matrix,
    targets: Targets,
    link: Link,
    strength: float,
    offset: Floats,
) -> Floats:
    """Columns × outputs, for logits of `offset + x @ slopes @ link.basis`.

    `strength` is scikit-learn's C: the inverse of the weight of the squared slopes.
    """
    shape, transposed = (x.shape[1], len(link.basis)), x.T

    def objective(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(shape).astype(np.float32)
        loss, gradient = link.loss(offset + (x @ slopes) @ link.basis, *targets)
        pull = transposed @ (gradient @ link.basis.T).astype(np.float32)
        return loss + float(flat @ flat) / (2 * strength), pull.ravel() + flat / strength

    first = np.zeros(shape)
    if not first.size or not len(targets.weights):
        return np.zeros(shape, dtype=np.float32)
    found = optimize.minimize(
        objective, first.ravel(), jac=True, method="L-BFGS-B", options=_SOLVER
    )
    return np.array(found.x, dtype=np.float32).reshape(shape)


def calibrate(
    parts: Sequence[Floats],
    targets: Targets,
    link: Link,
    expected: Sequence[float],
    firmness: float,
) -> tuple[Floats, Floats]:
    """The best scales and bias for logits of `bias + Σ scale · part`.

    No scale is below zero. They are drawn towards those `expected`, which matters on few rows.
    """
    stacked, prior = np.array(parts, dtype=float), np.array(expected)
    count, start = len(parts), link.logits(targets.mean)

    def objective(flat: Floats) -> tuple[float, Floats]:
        scales, away = flat[:count], flat[:count] - prior
        loss, gradient = link.loss(np.tensordot(scales, stacked, 1) + flat[count:], *targets)
        pull = np.tensordot(stacked, gradient, 2) + firmness * away
        return loss + firmness * float(away @ away) / 2, np.append(pull, gradient.sum(axis=0))

    bounds = [(0, None)] * count + [(None, None)] * len(start)
    found = optimize.minimize(objective, np.append(prior, start), jac=True, bounds=bounds)
    return found.x[:count], found.x[count:]
