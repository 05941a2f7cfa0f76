"""`lewidi evaluate`."""

import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import By, EncoderName, Json, PretrainedName
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError

PROGRESS_SECONDS = 5


@takes_source
def evaluate(
    source: Source,
    full: Annotated[bool, Option("--full", help="The paper's whole grid, on all items.")] = False,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the critical-difference plot: .png, .svg or .pdf."),
    ] = None,
    encoder: EncoderName = None,
    pretrained: PretrainedName = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Compare models on your votes by cross-validation, and name the one to use."""
    from lewidi_plugin.models.evaluation.cross_validation import cross_validate, sample_items
    from lewidi_plugin.outputs.files.atomic import check_folder, replacing
    from lewidi_plugin.outputs.json_documents import evaluation_document
    from lewidi_plugin.outputs.terminal.evaluation import evaluation_summary

    if plot:
        check_folder(plot)
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError("Give --plot a file that ends in .png, .svg or .pdf.")
    settings = source.settings(encoder=encoder, pretrained=pretrained, by=by)
    whole = source.control_to_learn(settings, data_fields=[settings.by or ""])
    sample = replace(whole, counted=sample_items(whole.counted, full))
    evaluation = cross_validate(
        sample.analysis, settings, sample.resources.cache, full=full, progress=_Progress()
    )
    if plot:
        from lewidi_plugin.outputs.files.rank_plot import write_rank_plot

        with replacing(plot) as file:
            write_rank_plot(file, plot.suffix[1:].lower(), evaluation.rankings)
        say(f"Wrote the critical-difference plot to {plot}.")
    with_text = [text for text in whole.counted.text if text.strip()]
    summary = evaluation_summary(evaluation, full, left_out=len(with_text) - evaluation.items)
    show(summary, evaluation_document(evaluation), as_json)


class _Progress:
    """Says now and then how long the rest will take."""

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._said_at = self._started

    def __call__(self, done: int, total: int) -> None:
        now = time.monotonic()
        if done <= 1:
            # The first fit also reads the texts, so it says little of the others.
            self._started = now
        elif now > self._said_at + PROGRESS_SECONDS:
            self._said_at = now
            seconds = (now - self._started) * (total - done) / (done - 1)
            wait = f"{seconds / 60:.0f} minutes" if seconds > 120 else f"{seconds:.0f} seconds"
            say(f"Fitted {done} of {total} models; about {wait} to go.")
