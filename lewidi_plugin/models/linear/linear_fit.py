"""The fit that `pooled` and `single` store: shared slopes, and each member's deviation."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.models.linear.regression import probabilities
from lewidi_plugin.models.predictor import Fit
from lewidi_plugin.models.text.features import Features


@dataclass(frozen=True)
class LinearFit(Fit):
    #: The shared slopes on the embeddings and on the TF-IDF, both columns × outputs.
    dense: Floats
    sparse: Floats
    #: Outputs × labels.
    basis: Floats
    #: Members × labels.
    biases: Floats
    #: Sets of slopes on the compact features, and which set each member has.
    deviations: Floats
    deviation_of: Ints

    def members(self, features: Features, multiple: bool) -> Floats:
        logits = (self.shared(features) + features.compact() @ self.deviations) @ self.basis
        return probabilities(logits[self.deviation_of] + self.biases[:, None], multiple)

    def shared(self, features: Features) -> Floats:
        """Texts × outputs: what the text says to every member."""
        return np.asarray(features.dense @ self.dense + features.tfidf @ self.sparse)


def with_their_mean(folds: Sequence[LinearFit]) -> list[LinearFit]:
    """The fit of all votes, and then the folds'. As theirs are linear, their mean is a fit too."""
    mean = {}
    for part in fields(LinearFit):
        arrays = [getattr(fold, part.name) for fold in folds]
        mean[part.name] = np.mean(arrays, axis=0).astype(arrays[0].dtype)
    return [LinearFit(**mean), *folds]
