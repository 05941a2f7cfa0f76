"""Logistic regression on soft labels, for single choices, ordered scales and multiple choices."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, row_sums
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.models.text.features import Matrix

#: How many ways the probabilities on an ordered scale can bend with the text.
ORDERED_SHAPES = 6

#: Beyond this, a logit's exponential would overflow in single precision.
_MAX_LOGIT = 60
_SOLVER = {"maxiter": 80, "maxcor": 6, "ftol": 1e-5, "gtol": 1e-3}


def probabilities(logits: Floats, multiple: bool) -> Floats:
    """Over the last axis: of each label, or of a tick on each option."""
    found: Floats = (
        scipy.special.expit(logits) if multiple else scipy.special.softmax(logits, axis=-1)
    )
    return found


@dataclass(frozen=True)
class Targets:
    #: Rows × labels, with no probability of zero.
    soft: Floats
    weights: Floats

    @property
    def mean(self) -> Floats:
        mean: Floats = self.weights @ self.soft / self.weights.sum()
        return mean


@dataclass(frozen=True)
class Link:
    """How a linear model's outputs become probabilities."""

    #: Outputs × labels: what each output adds to the labels' logits.
    basis: Floats
    multiple: bool

    @classmethod
    def of(cls, labels: LabelSet) -> Self:
        size = len(labels.columns)
        if labels.is_multiple:
            return cls(np.eye(size, dtype=np.float32), multiple=True)
        # Cosines are orthonormal contrasts, so no label is favoured.
        outputs = min(size - 1, ORDERED_SHAPES) if labels.is_ordered else size - 1
        frequencies = np.arange(1, outputs + 1)[:, None]
        basis = np.cos(np.pi * frequencies * (np.arange(size) + 0.5) / size) * np.sqrt(2 / size)
        if labels.is_ordered:
            # With the fast ones damped, neighbouring labels learn from each other's votes.
            basis /= frequencies
        return cls(basis.astype(np.float32), multiple=False)

    def logits(self, soft: Floats) -> Floats:
        found: Floats = scipy.special.logit(soft) if self.multiple else np.log(soft)
        return found

    def loss(self, logits: Floats, targets: Targets) -> tuple[float, Floats]:
        """The weighted cross-entropy, and its gradient in the logits."""
        if self.multiple:
            losses = row_sums(np.logaddexp(0, logits) - targets.soft * logits)
            predicted = scipy.special.expit(logits)
        else:
            logits = np.clip(logits, -_MAX_LOGIT, _MAX_LOGIT)
            odds = np.exp(logits)
            totals = row_sums(odds)
            losses = np.log(totals) - row_sums(targets.soft * logits)
            predicted = np.divide(odds, totals[:, None], out=odds)
        # With a row for each vote, every further array counts.
        del logits
        gradient = predicted - targets.soft
        gradient *= targets.weights[:, None]
        return float(targets.weights @ losses), gradient


def fit_slopes(
    x: "Matrix | scipy.sparse.linalg.LinearOperator",
    targets: Targets,
    link: Link,
    strength: float,
    offset: Floats,
) -> Floats:
    """Columns × outputs, for logits of `offset + x @ slopes @ link.basis`.

    `strength` is scikit-learn's C: the inverse of the weight of the squared slopes.
    """
    shape = (x.shape[1], len(link.basis))
    transposed = x.T

    def objective(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(shape).astype(np.float32)
        loss, in_logits = link.loss(offset + (x @ slopes) @ link.basis, targets)
        in_slopes = transposed @ (in_logits @ link.basis.T).astype(np.float32)
        penalty = float(flat @ flat) / (2 * strength)
        return loss + penalty, in_slopes.ravel() + flat / strength

    start = np.zeros(shape).ravel()
    if not start.size or not len(targets.weights):
        return np.zeros(shape, dtype=np.float32)
    found = scipy.optimize.minimize(objective, start, jac=True, method="L-BFGS-B", options=_SOLVER)
    return np.array(found.x, dtype=np.float32).reshape(shape)


def calibrate(
    parts: Sequence[Floats],
    targets: Targets,
    link: Link,
    expected: Sequence[float],
    firmness: float,
    offset: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The best scales and bias for logits of `offset + bias + Σ scale · part`.

    No scale is below zero. They are drawn towards those `expected`, which matters on few rows.
    An offset holds a bias already, so with one the new bias is drawn towards zero as firmly.
    """
    stacked = np.array(parts, dtype=float)
    expected_scales = np.array(expected)
    first_bias = link.logits(targets.mean)
    bias_firmness = 0.0
    if offset is None:
        offset = np.zeros_like(first_bias)
    else:
        first_bias = np.zeros_like(first_bias)
        bias_firmness = firmness

    def objective(flat: Floats) -> tuple[float, Floats]:
        scales, bias = np.split(flat, [len(parts)])
        loss, in_logits = link.loss(np.tensordot(scales, stacked, 1) + bias + offset, targets)
        surprise = scales - expected_scales
        in_scales = np.tensordot(stacked, in_logits, 2) + firmness * surprise
        in_bias = in_logits.sum(axis=0) + bias_firmness * bias
        penalty = (firmness * float(surprise @ surprise) + bias_firmness * float(bias @ bias)) / 2
        return loss + penalty, np.append(in_scales, in_bias)

    bounds = [(0, None)] * len(parts) + [(None, None)] * len(first_bias)
    start = np.append(expected_scales, first_bias)
    found = scipy.optimize.minimize(objective, start, jac=True, bounds=bounds)
    scales, bias = np.split(found.x, [len(parts)])
    return scales, bias
