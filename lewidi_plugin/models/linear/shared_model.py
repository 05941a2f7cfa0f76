"""The part of `pooled` that all annotators share: a stack of logistic regressions.

Each field of the text gives two views, its embeddings and its n-grams. Each view is fitted alone,
so that one which carries nothing, such as an English encoder on Arabic, simply gets no weight.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy
from scipy import sparse

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.data.memory import make_room
from lewidi_plugin.models.examples import FOLDS
from lewidi_plugin.models.linear.regression import Link, Targets, calibrate, fit_slopes
from lewidi_plugin.models.predictor import TrainingData
from lewidi_plugin.models.text.features import Matrix

#: scikit-learn's C for each kind of view. Stacking rescales each view, so tuning these gains
#: nothing on large projects, and on small ones it only adds noise.
EMBEDDING_STRENGTH = 2.0
NGRAM_STRENGTH = 2.5
#: The scale that stacking expects for the two kinds, and how firmly. This decides on few items
#: only.
EXPECTED_SCALES = (1.25, 1.1)
STACKING_FIRMNESS = 3.0
#: With fewer items, each layer of the encoder is a view of its own, with this strength and scale.
#: One regression cannot then find the layer that tells most among all their columns.
FEW_ITEMS = 1_000
LAYER_STRENGTH = 12.0
EXPECTED_LAYER_SCALE = 1.5
#: An n-gram's label rates begin from this many items with the overall rates.
PRIOR_ITEMS = 2.0

_ROWS_AT_ONCE = 5_000


@dataclass(frozen=True)
class SharedModel:
    #: Folds × columns × outputs: the slopes on the embeddings and on the n-grams.
    dense: Floats
    sparse: Floats
    bias: Floats
    #: Folds × items × labels.
    logits: Floats


@dataclass(frozen=True)
class _View:
    #: For each fold, the slopes and what they give on all items.
    slopes: Floats
    logits: Floats
    #: For each item, the logits of the fold that did not see it.
    held_out: Floats


def fit_shared(data: TrainingData, learn_from: Targets, calibrate_on: Targets) -> SharedModel:
    fields = len(data.ngram_fields)
    fit_view = partial(_fit_view, targets=learn_from, fold=data.examples.fold, link=data.link)
    parts, strength, scale = fields, EMBEDDING_STRENGTH, EXPECTED_SCALES[0]
    if len(data.examples.items) < FEW_ITEMS and (layers := data.features.layers.shape[2]) > 1:
        parts, strength, scale = fields * layers, LAYER_STRENGTH, EXPECTED_LAYER_SCALE
    views = [fit_view(x, strength) for x in np.hsplit(data.features.dense, parts)]
    make_room(len(data.examples.items))
    tfidf = data.features.tfidf
    for own in data.ngram_fields:
        views.append(fit_view(tfidf[:, own] if fields > 1 else tfidf, NGRAM_STRENGTH))

    expected = [scale / parts] * parts + [EXPECTED_SCALES[1] / fields] * fields
    held_out = [view.held_out for view in views]
    scales, bias = calibrate(held_out, calibrate_on, data.link, expected, STACKING_FIRMNESS)
    slopes = [view.slopes * np.float32(own) for view, own in zip(views, scales, strict=True)]
    return SharedModel(
        dense=np.concatenate(slopes[:parts], axis=1),
        sparse=np.concatenate(slopes[parts:], axis=1),
        bias=bias.astype(np.float32),
        logits=bias + np.tensordot(scales, [view.logits for view in views], 1),
    )


def _fit_view(x: Matrix, strength: float, *, targets: Targets, fold: Ints, link: Link) -> _View:
    def fit_on(kept: Mask) -> Floats:
        if sparse.issparse(x):
            own = Targets(targets.soft[kept], targets.weights[kept])
            return _fit_fold(x[kept], own, link, strength)
        # A weight of zero leaves a row out as well, and spares a copy of the embeddings.
        return _fit_fold(x, Targets(targets.soft, targets.weights * kept), link, strength)

    slopes = np.array([fit_on(fold != held) for held in range(FOLDS)])
    logits = np.array([x @ own for own in slopes]) @ link.basis
    return _View(slopes, logits, held_out=logits[fold, np.arange(len(fold))])


def _fit_fold(x: Matrix, targets: Targets, link: Link, strength: float) -> Floats:
    """A sparse `x` is overwritten."""
    rates = targets.mean if targets.weights.any() else np.full(targets.soft.shape[1], 0.5)
    offset = link.logits(rates)
    if not sparse.issparse(x) or not x.shape[1]:
        return fit_slopes(x, targets, link, strength, offset)
    relevance = _relevance(x, targets.soft, rates)
    x.data *= relevance[x.indices]
    return fit_slopes(x, targets, link, strength, offset) * relevance[:, None]


def _relevance(x: sparse.csr_array, soft: Floats, rates: Floats) -> Floats:
    """A weight for each n-gram, by how far the label rates of its texts are from the overall ones.

    This is the naive Bayes weighting of Wang and Manning (2012). It lets a rare, telling word
    escape the penalty that holds the many others down.
    """
    texts_with_it, labels_with_it = np.zeros(x.shape[1]), np.zeros((x.shape[1], len(rates)))
    # In parts, as scipy would multiply a copy of all in double precision.
    for start in range(0, len(soft), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        present = x[rows].sign().T
        texts_with_it += present.sum(axis=1)
        labels_with_it += present @ soft[rows]
    own_rates = (labels_with_it + PRIOR_ITEMS * rates) / (texts_with_it + PRIOR_ITEMS)[:, None]
    distance = np.sqrt((scipy.special.logit(own_rates) - scipy.special.logit(rates)) ** 2 @ rates)
    # No n-gram is shut out altogether.
    weight = distance + distance.mean() / 4 + 1e-9
    scaled: Floats = (weight / np.sqrt((weight**2).mean())).astype(np.float32)
    return scaled
