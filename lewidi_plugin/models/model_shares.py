"""How much a pretrained model counts in a prediction."""

from dataclasses import replace

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.models.evaluation.scores import cross_entropy
from lewidi_plugin.models.predictor import TrainingData
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.stats.aggregation.scheme import SchemeInput, SchemeOptions
from lewidi_plugin.stats.aggregation.schemes.balanced import balanced_shares

#: The parts of its full share that are tried. Of equally good ones, the first is taken.
_PARTS = np.linspace(0, 1, 11)


def with_models_weighed(model: TrainedModel, data: TrainingData) -> TrainedModel:
    """With the share that predicts the people's votes best out of fold: from none to that of one
    more annotator."""
    examples = data.examples
    is_model = examples.group == MISSING
    if not is_model.any():
        return model
    full = np.array(model.header.shares)

    def with_shares(weights: Floats) -> TrainedModel:
        own = tuple((weights / weights.sum()).tolist())
        return replace(model, header=model.header.model_copy(update={"shares": own}))

    def out_of_fold(weights: Floats) -> Floats:
        return with_shares(weights).apply(data.features, examples.fold + 1).soft

    of_people, of_models = out_of_fold(full * ~is_model), out_of_fold(full * is_model)
    target = balanced_shares(SchemeInput(examples.votes, SchemeOptions()))[examples.items]
    candidates = _PARTS * full[is_model].sum()
    share = min(
        candidates, key=lambda one: cross_entropy(target, (1 - one) * of_people + one * of_models)
    )
    people = full * ~is_model / full[~is_model].sum()
    models = full * is_model / full[is_model].sum()
    return with_shares((1 - share) * people + share * models)
