"""The part of `pooled` that all annotators share: a stack of logistic regressions.

Each field of the text gives two views, its embeddings and its n-grams. Each view is fitted alone,
so that one which carries nothing, such as an English encoder on Arabic, simply gets no weight.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.models.examples import FOLDS
from lewidi_plugin.models.linear.regression import Link, Targets, calibrate, fit_slopes
from lewidi_plugin.models.text.features import Features, Matrix

#: scikit-learn's C for an embedding view and an n-gram view. Stacking rescales each view, so
#: tuning these gains nothing on large projects, and on small ones it only adds noise.
STRENGTHS = (2.0, 2.5)
#: The scale that stacking expects for each, and how firmly. This decides only on few items.
EXPECTED_SCALES, FIRMNESS = (1.25, 1.1), 3.0
#: An n-gram's label rates begin from this many items with the overall rates.
PRIOR_ITEMS = 2.0


@dataclass(frozen=True)
class Shared:
    #: Folds × columns × outputs.
    dense: Floats
    sparse: Floats
    bias: Floats
    #: Folds × items × labels.
    logits: Floats


class _View(NamedTuple):
    slopes: Floats
    logits: Floats
    held_out: Floats


def fit_shared(
    features: Features,
    ngram_fields: Sequence[slice],
    lessons: Targets,
    truth: Targets,
    fold: Ints,
    link: Link,
) -> Shared:
    """The views learn from `lessons`. They are weighed against `truth`."""
    fields = len(ngram_fields)
    views = [_view(x, lessons, fold, link, STRENGTHS[0]) for x in np.hsplit(features.dense, fields)]
    views += [_view(features.tfidf[:, c], lessons, fold, link, STRENGTHS[1]) for c in ngram_fields]
    expected = np.repeat(EXPECTED_SCALES, fields) / fields
    scales, bias = calibrate([v.held_out for v in views], truth, link, list(expected), FIRMNESS)
    slopes = [view.slopes * np.float32(scale) for view, scale in zip(views, scales, strict=True)]
    return Shared(
        np.concatenate(slopes[:fields], axis=1),
        np.concatenate(slopes[fields:], axis=1),
        bias.astype(np.float32),
        bias + np.tensordot(scales, [view.logits for view in views], 1),
    )


def _view(x: Matrix, lessons: Targets, fold: Ints, link: Link, strength: float) -> _View:
    slopes = np.array([_slopes(x, lessons, fold != held, link, strength) for held in range(FOLDS)])
    logits = np.array([x @ own for own in slopes]) @ link.basis
    return _View(slopes, logits, logits[fold, np.arange(len(fold))])


def _slopes(x: Matrix, lessons: Targets, kept: Mask, link: Link, strength: float) -> Floats:
    x, targets = x[kept], Targets(lessons.soft[kept], lessons.weights[kept])
    rates = targets.mean if kept.any() else np.full(lessons.soft.shape[1], 0.5)
    if not sparse.issparse(x) or not x.shape[1]:
        return fit_slopes(x, targets, link, strength, link.logits(rates))
    scale = _relevance(x, targets.soft, rates)
    slopes = fit_slopes(sparse.csr_array(x * scale), targets, link, strength, link.logits(rates))
    return slopes * scale[:, None]


def _relevance(x: sparse.csr_array, soft: Floats, rates: Floats) -> Floats:
    """A weight for each n-gram, by how far the label rates of its texts are from the overall ones.

    This is the naive Bayes weighting of Wang and Manning (2012). It lets a rare, telling word
    escape the penalty that holds the many others down.
    """
    present = x.sign().T
    own = (present @ soft + PRIOR_ITEMS * rates) / (present.sum(axis=1) + PRIOR_ITEMS)[:, None]
    distance = np.sqrt((special.logit(own) - special.logit(rates)) ** 2 @ rates)
    weight = distance + distance.mean() / 4 + 1e-9
    scaled: Floats = (weight / np.sqrt((weight**2).mean())).astype(np.float32)
    return scaled
