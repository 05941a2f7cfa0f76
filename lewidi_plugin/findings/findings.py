"""All that a report says of one control."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lewidi_plugin.data.arrays import Mask
from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.models.evaluation.scores import ScoreSheet, score_predictions
from lewidi_plugin.models.predictor import favouring_rare_labels
from lewidi_plugin.models.trained_model import TrainedModel
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.bias.anchoring import Anchoring, PrelabelRecord, anchoring
from lewidi_plugin.stats.bias.breakdown import Breakdown, breakdown
from lewidi_plugin.stats.results import Analysis, as_plain_data


@dataclass(frozen=True)
class ModelScores:
    predictor: str
    encoder: str
    items: int
    #: Each item is predicted by a model that did not see it. The prior ignores the text.
    out_of_fold: ScoreSheet[float]
    prior: ScoreSheet[float]


@dataclass(frozen=True)
class ControlFindings:
    analysis: Analysis
    by: Breakdown | None = None
    model: ModelScores | None = None
    anchoring: Anchoring | None = None
    #: Why there is no model, or that it is not the one that is served.
    model_note: str | None = None

    @classmethod
    def of(
        cls,
        analysis: Analysis,
        settings: Settings,
        model: TrainedModel | None,
        records: Sequence[PrelabelRecord],
    ) -> Self:
        votes, parts = analysis.votes, items_by_value(analysis.votes, settings.by)
        return cls(
            analysis,
            breakdown(analysis, settings.by, parts) if settings.by and parts else None,
            _model_scores(analysis, model, parts) if model else None,
            anchoring(votes, records) if records else None,
        )

    def to_dict(self) -> dict[str, Any]:
        """The control's entry in `lewidi aggregate --json`, without its items."""
        extras = {name: getattr(self, name) for name in ("by", "model", "anchoring")}
        return self.analysis.to_dict(items=False) | {
            k: as_plain_data(v) for k, v in extras.items() if v
        }


def _model_scores(
    analysis: Analysis, model: TrainedModel, parts: Mapping[str, Mask]
) -> ModelScores | None:
    header, codes = model.header, {item: n for n, item in enumerate(analysis.votes.items)}
    known = np.array([codes.get(item, -1) for item in header.items], dtype=int)
    if not (items := known[known >= 0]).size:
        return None
    guesses = model.out_of_fold[known >= 0], np.tile(header.rates, (len(items), 1))
    scores = (
        score_predictions(analysis, items, soft, favouring_rare_labels(header, soft), parts)
        for soft in guesses
    )
    return ModelScores(header.predictor, header.encoder, len(items), *scores)
