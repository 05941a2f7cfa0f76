"""`pooled`: one model on the soft labels, plus how each annotator deviates from it.

Everything is fitted once for each fold, without that fold's votes. What the folds then say about
the items that they did not see decides how much each part counts, which calibrates the whole.
"""

from collections.abc import Sequence
from typing import ClassVar

from lewidi_plugin.data.arrays import row_sums, shares
from lewidi_plugin.data.memory import make_room
from lewidi_plugin.models.examples import FOLDS
from lewidi_plugin.models.linear.deviations import fit_deviations
from lewidi_plugin.models.linear.linear_fit import LinearFit, with_their_mean
from lewidi_plugin.models.linear.regression import Targets
from lewidi_plugin.models.linear.shared_model import fit_shared
from lewidi_plugin.models.predictor import Fit, Predictor, TrainingData


class Pooled(Predictor):
    fit_type: ClassVar[type[Fit]] = LinearFit
    weighs_models = True

    def fit(self, data: TrainingData, hold_out: bool) -> Sequence[LinearFit]:
        examples, link = data.examples, data.link
        counts = examples.votes.counts[examples.items]
        outcomes = data.outcomes
        # A fifth vote on an item says less than the second did.
        sizes = row_sums(counts)
        targets = Targets(soft=shares(counts) @ outcomes, weights=sizes / (sizes + 1))
        shared = fit_shared(data, learn_from=targets, calibrate_on=targets)
        make_room(len(counts))
        own = fit_deviations(examples, data.features, outcomes, shared.logits, link)
        folds = [
            LinearFit(
                dense=shared.dense[fold] * own.shared_scale,
                sparse=shared.sparse[fold] * own.shared_scale,
                basis=link.basis,
                biases=own.biases[fold] + shared.bias * own.shared_scale,
                deviations=own.slopes[fold],
                deviation_of=own.slopes_of,
            )
            for fold in range(FOLDS)
        ]
        return with_their_mean(folds)


PREDICTOR = Pooled()
