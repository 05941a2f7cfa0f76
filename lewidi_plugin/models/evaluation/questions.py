"""Ranks the models one question at a time. Ranked all at once, no two could be told apart."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.models.evaluation.compared_models import ComparedModel
from lewidi_plugin.models.evaluation.ranks import Ranking, rank_models

CLASSIFIERS = "classifiers"
WAYS_OF_TRAINING = "ways_of_training"
PREDICTORS = "predictors"

#: For each question, the answer that a model stands for, or None if it takes no part.
_ANSWER_OF: dict[str, Callable[[ComparedModel], str | None]] = {
    CLASSIFIERS: lambda model: model.cell.classifier if model.cell else None,
    WAYS_OF_TRAINING: lambda model: model.cell.way.title if model.cell else None,
    PREDICTORS: lambda model: None if model.cell else model.name,
}


def rank_by_question(
    models: Sequence[ComparedModel], losses: Mapping[str, Floats]
) -> dict[str, dict[str, Ranking]]:
    """Question → score → ranking, for the questions that have two answers or more.

    `losses` has folds × models for each score. In a fold, an answer scores its models' mean.
    """
    rankings = {}
    for question, answer_of in _ANSWER_OF.items():
        places = defaultdict(list)
        for place, model in enumerate(models):
            if (answer := answer_of(model)) is not None:
                places[answer].append(place)
        if len(places) > 1:
            rankings[question] = {score: _rank(places, own) for score, own in losses.items()}
    return rankings


def _rank(places: Mapping[str, list[int]], losses: Floats) -> Ranking:
    means = np.column_stack([losses[:, own].mean(axis=1) for own in places.values()])
    return rank_models(list(places), np.nan_to_num(means))
