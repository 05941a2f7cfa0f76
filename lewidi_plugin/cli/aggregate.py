"""`lewidi aggregate`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Force,
    Json,
    Keep,
    MinCertainty,
    WithGroups,
    WithNames,
    WithoutGroups,
)
from lewidi_plugin.cli.output import say, warn
from lewidi_plugin.cli.source import PLANS, takes_source
from lewidi_plugin.errors import InputError

if TYPE_CHECKING:
    from lewidi_plugin.study.source import Source
    from lewidi_plugin.study.study import Study


@takes_source(
    "by",
    "cluster",
    "systems",
    "rounds",
    PLANS,
    "adaptive",
    "ties",
    "threshold",
    "positive",
    "checks",
    "pass_mark",
    "probabilities",
    "anchor",
    "pretrained",
    "epsilon",
)
def aggregate(
    source: "Source",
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
        Option(
            metavar="NAME",
            help="How votes become the label to write: balanced (the default), expected, "
            "consensus and others. With rulings, the default is final. Repeatable.",
        ),
    ] = None,
    min_votes: Annotated[
        int | None, Option(metavar="N", help="Write only items with this many votes.")
    ] = None,
    min_certainty: MinCertainty = 0.0,
    keep: Keep = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write the report, a page that works offline."),
    ] = None,
    anonymise: Annotated[
        bool, Option("--anonymise", help="Put pseudonyms for people, and leave out the groups.")
    ] = False,
    with_groups: WithGroups = False,
    without_groups: WithoutGroups = False,
    with_names: WithNames = False,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.outputs.files.results import Results, check_labels_file, check_report_file

    _check_disclosure(anonymise, with_names, with_groups, without_groups)
    _check_choice_of_items(min_certainty, output)
    source = source.with_options(schemes=scheme or None, min_votes=min_votes)
    if output:
        check_labels_file(output, source)
    if report:
        check_report_file(report, source, force)
    results = Results.of(source, source.load(data_fields=keep or (), with_quick_model=bool(report)))
    if output and not force:
        results.refuse_foreign_labels(output)
    if anonymise:
        if output and not (
            with_groups or without_groups or scheme or "threshold" in source.options
        ):
            results.require_no_choice_of_groups()
        results = results.anonymised(with_groups)
    if results.anonymous:
        warn(results.anonymity_warnings)
        say(f"Left out: {'; '.join(map(str, results.anonymous.left_out))}.")

    results.refuse_wrong_options()
    if output:
        chosen = results.schemes(), min_votes or 1, keep or ()
        say("\n".join(results.write_labels(output, *chosen, with_names, min_certainty)))
    if report:
        results.write_report(report)
        say(f"Wrote the report to {report}.")
    _print(results.study, as_json)
    if output:
        say(f"Wrote the labels of {', '.join(results.schemes())} to {output}.")
    return results.told(results.as_loaded.answers.reading)


def _check_choice_of_items(min_certainty: float, output: Path | None) -> None:
    if min_certainty and not output:
        raise InputError("--min-certainty chooses the items that -o writes. Add -o FILE.")


def _check_disclosure(
    anonymise: bool, with_names: bool, with_groups: bool, without_groups: bool
) -> None:
    if anonymise and with_names:
        raise InputError("Give --anonymise or --with-names, not both.")
    if with_groups and without_groups:
        raise InputError("Give --with-groups or --without-groups, not both.")
    if without_groups and not anonymise:
        raise InputError("--without-groups goes with --anonymise. Add that.")


def _print(study: "Study", as_json: bool) -> None:
    for why in study.withheld.values():
        say(why)
    if as_json:
        from lewidi_plugin.findings import unapplied_settings
        from lewidi_plugin.outputs.json_documents import study_json

        sys.stdout.writelines(study_json(study))
        cautions = [caution for analysis in study.analyses for caution in analysis.warnings]
        warn([*unapplied_settings(study), *dict.fromkeys(caution.message for caution in cautions)])
    else:
        from lewidi_plugin.outputs.terminal.summary import terminal_summary

        print(terminal_summary(study))
