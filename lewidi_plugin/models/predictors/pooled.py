"""`pooled`: one model on the soft labels, plus each annotator's shrunken deviation from it.

Everything is fitted once for each fold, without that fold's votes. What the folds then say about
the items that they did not see decides how much each part counts, which calibrates the whole.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, row_sums, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.models.examples import FOLDS, Examples
from lewidi_plugin.models.linear.deviations import fit_deviations
from lewidi_plugin.models.linear.regression import Link, Targets, probabilities
from lewidi_plugin.models.linear.shared_model import fit_shared
from lewidi_plugin.models.text.features import Features


@dataclass(frozen=True)
class Pooled:
    #: The shared slopes on the embeddings and on the TF-IDF, both columns × outputs.
    dense: Floats
    sparse: Floats
    #: Outputs × labels.
    basis: Floats
    #: Members × labels.
    biases: Floats
    #: Sets of slopes on the compact features, and which one each member has.
    deviations: Floats
    deviation_of: Ints

    def members(self, features: Features, multiple: bool) -> Floats:
        """Members × texts × labels."""
        shared = features.dense @ self.dense + features.tfidf @ self.sparse
        logits = (shared + features.compact @ self.deviations) @ self.basis
        return probabilities(logits[self.deviation_of] + self.biases[:, None], multiple)

    @classmethod
    def mean(cls, fits: Sequence[Self]) -> Self:
        """The model of all votes. As the folds' models are linear, their mean is one too."""
        parts = {part.name: [getattr(fit, part.name) for fit in fits] for part in fields(cls)}
        return cls(**{k: np.mean(v, axis=0).astype(v[0].dtype) for k, v in parts.items()})


def fit_pooled(
    examples: Examples, features: Features, ngram_fields: Sequence[slice], link: Link
) -> list[Pooled]:
    """One model for each fold."""
    counts = examples.votes.counts[examples.items]
    outcomes = smoothed(examples.votes.label_set.outcomes, len(counts), link)
    # A fifth vote on an item says less than the second did.
    sizes = row_sums(counts)
    soft = Targets(shares(counts) @ outcomes, sizes / (sizes + 1))
    shared = fit_shared(features, ngram_fields, soft, soft, examples.fold, link)
    own = fit_deviations(examples, features.compact, outcomes, shared.logits, link)
    return [
        Pooled(
            shared.dense[fold] * own.shared_scale,
            shared.sparse[fold] * own.shared_scale,
            link.basis,
            own.biases[fold] + shared.bias * own.shared_scale,
            own.slopes[fold],
            own.slopes_of,
        )
        for fold in range(FOLDS)
    ]


def fit_single(
    examples: Examples,
    features: Features,
    ngram_fields: Sequence[slice],
    link: Link,
    soft: Floats,
    hard: Ints,
) -> list[Pooled]:
    """The shared model alone, fitted on a scheme's hard labels and calibrated on its soft ones.

    Ties that were left unbroken teach nothing. Every member gets the same prediction.
    """
    decided = (hard != MISSING).reshape(len(hard), -1).all(axis=1)
    ticked = np.maximum(hard, 0) if link.multiple else np.eye(soft.shape[1])[hard]
    lessons = Targets(smoothed(ticked.astype(float), len(hard), link), decided + 1e-9)
    truth = Targets(smoothed(soft, len(hard), link), np.ones(len(hard)))
    shared = fit_shared(features, ngram_fields, lessons, truth, examples.fold, link)
    members = len(examples.members)
    none = np.zeros((1, features.compact.shape[1], len(link.basis)), dtype=np.float32)
    biases, deviation_of = np.tile(shared.bias, (members, 1)), np.zeros(members, dtype=np.int32)
    return [
        Pooled(dense, sparse, link.basis, biases, none, deviation_of)
        for dense, sparse in zip(shared.dense, shared.sparse, strict=True)
    ]


def label_rates(votes: Votes) -> Floats:
    """The prediction that ignores the text."""
    rates = shares(votes.counts).mean(axis=0, keepdims=True) @ votes.label_set.outcomes
    return np.asarray(smoothed(rates, len(votes.items), Link.of(votes.label_set))[0])


def smoothed(soft: Floats, items: int, link: Link) -> Floats:
    """As if one more item had evenly spread votes, so that an unused label stays possible."""
    return (soft * items + 1 / (2 if link.multiple else soft.shape[1])) / (items + 1)
