"""The summary's lines on model annotators."""

from collections.abc import Mapping
from itertools import islice

from lewidi_plugin.outputs.terminal.layout import MAX_ROWS, text_table
from lewidi_plugin.outputs.verdict.model_annotators import stands_in
from lewidi_plugin.outputs.wording import number, told_apart
from lewidi_plugin.stats.model_annotators.assessment import Assessment


def model_annotator_table(models: Mapping[str, Assessment]) -> list[str]:
    shown = told_apart(models, 20)
    rows = [
        (
            shown[name],
            f"{model.items:,}",
            number(model.agreement.cohen_kappa),
            number(model.alt_test.winning_rate),
            number(model.alt_test.advantage_probability),
            stands_in(model.alt_test),
        )
        for name, model in islice(models.items(), MAX_ROWS)
    ]
    lines = text_table(("Model", "Items", "κ", "Winning rate", "Advantage", "Stands in"), rows)
    if len(models) > len(rows):
        lines.append("The other models are in --json.")
    return lines
