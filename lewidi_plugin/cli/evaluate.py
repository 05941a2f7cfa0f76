"""`lewidi evaluate`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from typer import Option

from lewidi_plugin.cli.options import By, Encoder, Json, PretrainedName
from lewidi_plugin.cli.output import say, show
from lewidi_plugin.cli.session import vector_cache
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
    encoder: Encoder = None,
    pretrained: PretrainedName = None,
    by: By = None,
    as_json: Json = False,
) -> None:
    """Compare models on your votes by cross-validation, and name the one to use."""
    from lewidi_plugin.findings.pretrained_votes import with_pretrained_model
    from lewidi_plugin.models.evaluation.cross_validation import cross_validate, sample_items
    from lewidi_plugin.outputs.files.atomic import check_folder, replacing
    from lewidi_plugin.outputs.json_documents import evaluation_document
    from lewidi_plugin.outputs.terminal.evaluation import evaluation_summary
    from lewidi_plugin.stats.aggregation.aggregator import Aggregator
    from lewidi_plugin.stats.analysis import analyse_as_set

    if plot:
        check_folder(plot)
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError("Give --plot a file that ends in .png, .svg or .pdf.")
    settings = source.settings(encoder=encoder, pretrained=pretrained, by=by)
    answers = source.read(settings, data=[settings.by or ""])
    every = answers.votes(source.only_control(answers, settings), settings)
    for caution in every.cautions:
        say(f"Warning: {caution.message}")
    votes = sample_items(every, full)
    with vector_cache() as cache:
        votes = with_pretrained_model(votes, settings, cache)
        analysis = analyse_as_set(Aggregator.as_set(votes, settings), settings)
        result = cross_validate(analysis, settings, cache, full=full, progress=_progress())
    left_out = sum(bool(text.strip()) for text in every.text) - len(votes.items)
    if plot:
        from lewidi_plugin.outputs.files.rank_plot import write_rank_plot

        with replacing(plot) as file:
            write_rank_plot(file, plot.suffix[1:].lower(), result.rankings)
        say(f"Wrote the critical-difference plot to {plot}.")
    show(evaluation_summary(result, full, left_out), evaluation_document(result), as_json)


def _progress() -> Callable[[int, int], None]:
    started = said = time.monotonic()

    def tell(done: int, total: int) -> None:
        nonlocal started, said
        now = time.monotonic()
        if done <= 1:
            # The first fit also reads the texts, so it says little of the others.
            started = now
        elif now > said + PROGRESS_SECONDS:
            said, left = now, (now - started) * (total - done) / (done - 1)
            wait = f"{left / 60:.0f} minutes" if left > 120 else f"{left:.0f} seconds"
            say(f"Fitted {done} of {total} models; about {wait} to go.")

    return tell
