"""`lewidi evaluate`."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Force,
    Json,
    WithNames,
)
from lewidi_plugin.cli.output import say, show, warn
from lewidi_plugin.cli.source import PLANS, takes_source
from lewidi_plugin.errors import InputError
from lewidi_plugin.logs import ProgressTimer

if TYPE_CHECKING:
    from lewidi_plugin.models.evaluation.cross_validation import Evaluation
    from lewidi_plugin.stats.estimation.estimated import Estimated
    from lewidi_plugin.study.control import ControlStudy
    from lewidi_plugin.study.source import Source


@takes_source("encoder", "pretrained", "finetune_from", "finetune_steps", "by", PLANS, "adaptive")
def evaluate(
    source: "Source",
    full: Annotated[
        bool, Option("--full", help="Take all items, and add logistic regressions and forests.")
    ] = False,
    paper: Annotated[
        Path | None,
        Option(metavar="DIR", help="As --full, and write a manuscript's tables and figures."),
    ] = None,
    models: Annotated[
        list[str] | None,
        Option(metavar="A,B", help="Only these, as in pooled,finetuned or LR,TF-IDF. Repeatable."),
    ] = None,
    plot: Annotated[
        Path | None,
        Option(metavar="FILE", help="Draw the models' ranks: .png, .svg or .pdf."),
    ] = None,
    with_names: WithNames = False,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.kinds.choices.results import as_choices
    from lewidi_plugin.models.evaluation.cross_validation import cross_validate, sample_items
    from lewidi_plugin.outputs.files.atomic import new_folder
    from lewidi_plugin.outputs.files.overwriting import check_output, is_plot, refuse_foreign
    from lewidi_plugin.outputs.json_documents import evaluation_document
    from lewidi_plugin.outputs.terminal.models import evaluation_summary
    from lewidi_plugin.study.anonymity import under_pseudonyms

    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError("Give --plot a file that ends in .png, .svg or .pdf.")
    full = full or paper is not None
    if plot:
        check_output(plot, source)
        if not force:
            refuse_foreign(plot, "a plot", is_plot)
    # A folder that cannot be written is refused before the work begins.
    with new_folder(paper) if paper else nullcontext() as folder:
        study = source.load()
        learnt = under_pseudonyms(study)[0] if paper and not with_names else study
        whole = learnt.control_to_learn(source.session.store.vectors)
        warn(caution.message for caution in whole.counted.cautions)
        if paper and whole.counted.label_set.is_multiple:
            raise InputError("--paper takes a single choice or a rating, and no multiple choice.")
        sample = replace(whole, counted=sample_items(whole.counted, full))
        evaluation = cross_validate(
            as_choices(sample.analysis),
            sample.settings,
            sample.resources.cache,
            full=full,
            chosen=models or (),
            progress=partial(_say_progress, ProgressTimer()),
        )
        if folder:
            _write_paper(folder, sample, evaluation, study[whole.name].estimated)
    if paper:
        naming = "They name the annotators." if with_names else "People have pseudonyms there."
        say(f"Wrote the tables, the figures and the methods to {paper}. {naming}")
    if plot:
        _write_plot(plot, evaluation)
    with_text = [text for text in whole.counted.text if text.strip()]
    summary = evaluation_summary(evaluation, full, left_out=len(with_text) - evaluation.items)
    show(summary, evaluation_document(evaluation), as_json)
    return study.answers.reading


def _write_paper(
    folder: Path, sample: "ControlStudy", evaluation: "Evaluation", estimated: "Estimated | None"
) -> None:
    from lewidi_plugin.kinds.choices.results import as_choices
    from lewidi_plugin.outputs.paper.folder import write_paper

    if sample.votes.pretrained is None:
        warn(["the three ways of training that take a model are left out. Add --pretrained."])
    write_paper(folder, as_choices(sample.analysis), evaluation, sample.settings, estimated)


def _write_plot(path: Path, evaluation: "Evaluation") -> None:
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.files.overwriting import PLOT_CREATOR
    from lewidi_plugin.outputs.plots import rank_figure

    with replacing(path) as file:
        rank_figure(evaluation.rankings).savefig(
            file, format=path.suffix[1:].lower(), dpi=150, metadata={"Creator": PLOT_CREATOR}
        )
    say(f"Wrote the critical-difference plot to {path}.")


def _say_progress(timer: ProgressTimer, done: int, total: int) -> None:
    if done and timer.is_due():
        say(f"Done with {done} of {total} folds; about {timer.time_left(done, total)} to go.")
