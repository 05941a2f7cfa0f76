"""`single`: one model for everyone, fitted on a scheme's hard labels and calibrated on its soft
ones. Ties that were left unbroken teach nothing."""

from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.models.examples import FOLDS, smoothed
from lewidi_plugin.models.linear.linear_fit import LinearFit, with_their_mean
from lewidi_plugin.models.linear.regression import Targets
from lewidi_plugin.models.linear.shared_model import fit_shared
from lewidi_plugin.models.predictor import Fit, Predictor, TrainingData

#: In place of zero, so that a fold of nothing but ties still has a mean.
_TIE_WEIGHT = 1e-9


class Single(Predictor):
    fit_type = LinearFit
    learns_a_scheme = True

    def fit(self, data: TrainingData, hold_out: bool) -> Sequence[Fit]:
        assert data.scheme_labels is not None
        soft, hard = data.scheme_labels.soft, data.scheme_labels.hard
        link = data.link
        rows = len(hard)
        is_decided = (hard != MISSING).reshape(rows, -1).all(axis=1)
        ticked = np.maximum(hard, 0) if link.multiple else np.eye(soft.shape[1])[hard]
        on_hard = Targets(
            smoothed(ticked.astype(float), rows, link.multiple), is_decided + _TIE_WEIGHT
        )
        on_soft = Targets(smoothed(soft, rows, link.multiple), np.ones(rows))
        shared = fit_shared(data, learn_from=on_hard, calibrate_on=on_soft)

        members = len(data.examples.members)
        no_deviation = np.zeros((1, data.features.compact_width, len(link.basis)), np.float32)
        folds = [
            LinearFit(
                dense=shared.dense[fold],
                sparse=shared.sparse[fold],
                basis=link.basis,
                biases=np.tile(shared.bias, (members, 1)),
                deviations=no_deviation,
                deviation_of=np.zeros(members, dtype=np.int32),
            )
            for fold in range(FOLDS)
        ]
        return with_their_mean(folds)


PREDICTOR = Single()
