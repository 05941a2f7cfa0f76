"""`lewidi aggregate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import Json
from lewidi_plugin.cli.output import say
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.settings import Settings

if TYPE_CHECKING:
    from lewidi_plugin.stats.results import Analysis
    from lewidi_plugin.votes import Votes

DEFAULT_SCHEME = "balanced"


@takes_source
def aggregate(
    source: Source,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write labels: .csv, .tsv, .jsonl, .parquet, or .json (LeWiDi).",
        ),
    ] = None,
    scheme: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="The scheme to write; balanced if not given. Repeatable."),
    ] = None,
    min_votes: Annotated[
        int | None, Option(metavar="N", help="Write only items with this many votes.")
    ] = None,
    keep: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Write this data field too. Repeatable.")
    ] = None,
    ties: Annotated[
        str | None,
        Option(metavar="RULE", help="random, none, pretrained, group:NAME or annotator:NAME."),
    ] = None,
    threshold: Annotated[
        int | None,
        Option(metavar="N", help="Add the scheme in which N votes make an item positive."),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that --threshold counts.")
    ] = None,
    checks: Annotated[
        str | None,
        Option(metavar="FIELD", help="The field with check items' answers, or ground_truth."),
    ] = None,
    anchor: Annotated[
        bool, Option("--anchor", help="Hold check items at their answers in Dawid-Skene.")
    ] = False,
    pretrained: Annotated[
        str | None, Option(metavar="MODEL", help="Add this classifier as an annotator.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Measure agreement and compute labels. Changes nothing in the source."""
    from lewidi_plugin.files.writing import LabelTable, check_output, write_labels
    from lewidi_plugin.report.document import analysis_json
    from lewidi_plugin.report.terminal import terminal_summary

    if output:
        check_output(output, source.files or [])
    settings = source.settings(
        schemes=scheme or None,
        min_votes=min_votes,
        ties=ties,
        threshold=threshold,
        positive=positive,
        checks=checks,
        anchor=anchor or None,
        pretrained=pretrained,
    )
    if anchor and not any(own.checks for own in (settings, *settings.controls.values())):
        raise InputError("--anchor needs check items. Say where their answers are with --checks.")
    answers = source.read(settings)
    analyses = [
        _analyse(answers.votes(name, settings), settings, with_model=pretrained is not None)
        for name in source.controls(answers, settings)
    ]
    _refuse_mismatch(analyses, source)
    schemes = list(dict.fromkeys(scheme or ["threshold" if threshold else DEFAULT_SCHEME]))
    _require_schemes(analyses, [*schemes, *(["threshold"] if threshold else [])])
    if output:
        write_labels(
            output, LabelTable(analyses, schemes, settings.min_votes, min_votes or 1, keep or ())
        )
    if as_json:
        sys.stdout.writelines(analysis_json(analyses, answers.left_out))
        for message in dict.fromkeys(w.message for analysis in analyses for w in analysis.warnings):
            say(f"Warning: {message}")
    else:
        print(terminal_summary(analyses, answers.left_out))
    if output:
        say(f"Wrote the labels of {', '.join(schemes)} to {output}.")


def _analyse(votes: "Votes", settings: Settings, with_model: bool) -> "Analysis":
    """A model is loaded only if something asks for its labels."""
    from lewidi_plugin.jobs.pretrained_votes import pretrained_labels
    from lewidi_plugin.stats.analysis import analyse_as_set

    with_model |= any(name.endswith("pretrained") for name in (*settings.schemes, settings.ties))
    return analyse_as_set(
        votes, settings, pretrained_labels(votes, settings) if with_model else None
    )


def _refuse_mismatch(analyses: list["Analysis"], source: Source) -> None:
    """Answers of which none is a vote mean a wrong option, and must not replace a good file."""
    if any(len(analysis.votes) for analysis in analyses):
        return
    reasons = {reason for analysis in analyses for reason in analysis.votes.ignored}
    if "unknown_label" in reasons or ("empty" in reasons and source.label_config):
        raise InputError(
            f"No answer fits the controls {listing(a.votes.name for a in analyses)} and their "
            "labels. Run it without --labels and --label-config to see what the source holds."
        )


def _require_schemes(analyses: list["Analysis"], schemes: list[str]) -> None:
    missing = [name for name in schemes if not any(name in a.schemes for a in analyses)]
    if "threshold" in missing:
        raise InputError(
            "The threshold rule needs --threshold N and a control with two labels, and the labels "
            f"here are {listing(analyses[0].labels)}. Name both with --labels."
        )
    if missing:
        raise InputError(
            f"{listing(missing)} needs texts and a model that loads. Name one with --pretrained."
        )
