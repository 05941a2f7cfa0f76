"""How well a trained model predicts the votes that it did not see."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.kinds.choices.results import ChoiceAnalysis
from lewidi_plugin.models.evaluation.scores import ScoreSheet, score_predictions
from lewidi_plugin.models.predictor import favouring_rare_labels
from lewidi_plugin.models.trained_model import TrainedModel


@dataclass(frozen=True)
class ModelScores:
    predictor: str
    encoder: str
    items: int
    #: Each item is predicted by a fit that did not see it.
    out_of_fold: ScoreSheet[float]
    #: What one scores by ignoring the text.
    prior: ScoreSheet[float]
    #: The pretrained model's part in its predictions, if it has one.
    pretrained_share: float | None


def score_model(
    analysis: ChoiceAnalysis, model: TrainedModel, by_value: Mapping[str, Mask]
) -> ModelScores | None:
    """On those of the items that it learnt from which still have votes. None if there is none."""
    header = model.header
    code_of = {item: code for code, item in enumerate(analysis.votes.items)}
    codes = np.array([code_of.get(item, MISSING) for item in header.items], dtype=int)
    is_known = codes != MISSING
    if not is_known.any():
        return None
    items = codes[is_known]

    def scores_of(soft: Floats, hard: Ints) -> ScoreSheet[float]:
        return score_predictions(analysis, items, soft, hard, by_value)

    held_out = model.held_out
    prior = np.tile(header.rates, (len(items), 1))
    return ModelScores(
        predictor=header.predictor,
        encoder=header.encoder,
        items=len(items),
        out_of_fold=scores_of(held_out.soft[is_known], held_out.hard[is_known]),
        prior=scores_of(prior, favouring_rare_labels(header, prior)),
        pretrained_share=header.pretrained_share,
    )
