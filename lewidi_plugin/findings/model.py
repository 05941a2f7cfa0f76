"""How well a model predicts the votes that it did not see."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from lewidi_plugin.data.fields import items_by_value
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.breakdown import ByField
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.kinds.choices.results import as_choices
from lewidi_plugin.settings import NO_ENCODER
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import (
    Block,
    Dots,
    Heading,
    Table,
    beside,
    note,
    strong,
    with_note,
)
from lewidi_plugin.telling.wording import SCORES, number, percent

if TYPE_CHECKING:
    from lewidi_plugin.models.evaluation.held_out import ModelScores

_TITLE = "The model"


class ModelFit(Finding["ModelScores"]):
    key = page = "model"
    tables: ClassVar = {"model": None}
    asked_for_by = "It needs a project with a stored model. For any other, call evaluate()."
    is_brief = False

    def compute(self) -> ModelScores | None:
        model = self.control.trained_model
        if model is None:
            return None
        from lewidi_plugin.models.evaluation.held_out import score_model

        by = self.control.finding(ByField).result
        by_value = items_by_value(self.control.counted, self.control.settings.by) if by else {}
        return score_model(as_choices(self.analysis), model, by_value)

    def in_detail(self, scored: ModelScores) -> list[Block]:
        model, prior = scored.out_of_fold, scored.prior
        against_majority = {
            key: model.schemes[MAJORITY_SCHEME][key] for key in ("micro_f1", "macro_f1")
        }
        parts = [
            (
                "All items",
                model.schemes[BALANCED_SCHEME] | against_majority,
                prior.schemes[BALANCED_SCHEME],
            ),
            *((f"Group {name}", own, prior.groups[name]) for name, own in model.groups.items()),
            *((value, own, prior.by[value]) for value, own in model.by.items()),
        ]
        plot = Dots(
            "The model's cross-entropy beside that of ignoring the text",
            [title for title, _, _ in parts],
            {
                "the model": [Estimate(own["cross_entropy"]) for _, own, _ in parts],
                "ignoring the text": [Estimate(blind["cross_entropy"]) for _, _, blind in parts],
            },
            "Cross-entropy (lower is better)",
        )
        rows = [
            (
                with_note(
                    title,
                    "It fails here." if own["cross_entropy"] >= blind["cross_entropy"] else "",
                ),
                *(number(own[key]) for key in SCORES),
            )
            for title, own, blind in parts
        ]
        return [
            Heading(_TITLE),
            note(self._about(scored)),
            beside(plot, Table(("Scored on", *(term.title for term in SCORES.values())), rows)),
            *(note(strong(f"{term.title}."), f" {term.meaning}") for term in SCORES.values()),
        ]

    def invitation(self) -> list[Block]:
        why = self.control.model_note or "There is none to score."
        if not self.control.counted.are_labels:
            why = f"Models learn choices and ratings, and not {self.control.kind.name}."
        return [Heading(_TITLE), note(why)]

    def _about(self, scored: ModelScores) -> str:
        features = "TF-IDF alone" if scored.encoder == NO_ENCODER else "a text encoder"
        share = percent(scored.pretrained_share)
        sentences = [
            f"The predictor {scored.predictor} on {features}, scored on "
            f"{counted(scored.items, 'item')}, each by a fit that did not see it.",
            None
            if scored.pretrained_share is None
            else f"The pretrained model has {share} of the say in it.",
            self.control.model_note,
            "A row where it does no better than ignoring the text is one that it fails.",
        ]
        return " ".join(filter(None, sentences))


FINDING = ModelFit
