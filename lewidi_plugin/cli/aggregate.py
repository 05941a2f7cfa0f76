"""`lewidi aggregate`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    By,
    Checks,
    Epsilon,
    Json,
    Keep,
    PlanFiles,
    PretrainedName,
    RoundsBy,
    Ties,
    WasAdaptive,
    WithGroups,
)
from lewidi_plugin.cli.output import say, warn
from lewidi_plugin.cli.source import Source, SourceContents, takes_source
from lewidi_plugin.errors import InputError, listing

if TYPE_CHECKING:
    from lewidi_plugin.findings.findings import Findings
    from lewidi_plugin.outputs.files.label_formats import Table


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
        Option(
            metavar="NAME",
            help="How votes become the label to write: balanced (the default), votes, "
            "dawid_skene and others. With rulings, the default is final. Repeatable.",
        ),
    ] = None,
    min_votes: Annotated[
        int | None, Option(metavar="N", help="Write only items with this many votes.")
    ] = None,
    keep: Keep = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write the report, a page that works offline."),
    ] = None,
    by: By = None,
    rounds: RoundsBy = None,
    plan: PlanFiles = None,
    adaptive: WasAdaptive = None,
    anonymise: Annotated[
        bool, Option("--anonymise", help="Put pseudonyms for people, and leave out the groups.")
    ] = False,
    with_groups: WithGroups = False,
    ties: Ties = None,
    threshold: Annotated[
        int | None,
        Option(metavar="N", help="Add the scheme in which N votes make an item positive."),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The label that --threshold counts.")
    ] = None,
    checks: Checks = None,
    anchor: Annotated[
        bool, Option("--anchor", help="Tell Dawid-Skene the right answers of --checks.")
    ] = False,
    pretrained: PretrainedName = None,
    epsilon: Epsilon = None,
    as_json: Json = False,
) -> None:
    """Measure agreement and compute labels. It only reads."""
    from lewidi_plugin.findings.anonymity import anonymous_reading
    from lewidi_plugin.outputs.files.label_formats import write_labels

    _check_paths(output, report, source, plan)
    settings = source.settings(
        schemes=scheme or None,
        min_votes=min_votes,
        ties=ties,
        threshold=threshold,
        positive=positive,
        checks=checks,
        anchor=anchor or None,
        pretrained=pretrained,
        epsilon=epsilon,
        by=by,
        rounds=rounds,
        adaptive=adaptive,
    )
    if anchor and not any(own.checks for own in (settings, *settings.controls.values())):
        raise InputError("--anchor needs check items. Say where their answers are with --checks.")
    contents = source.read(settings, data_fields=keep or ())
    findings = source.findings(
        contents,
        plan_files=plan,
        pretrained_controls=None if pretrained is None else list(contents.answers.questions),
        with_quick_model=report is not None,
    )
    if anonymise:
        findings = _anonymised(findings, with_groups, pools_groups=bool(source.group_by))
        source.session.closing_note = anonymous_reading(contents.answers)

    findings.require_named_models()
    _refuse_mismatch(findings, source)
    schemes = _schemes_to_write(findings, scheme or [], threshold)
    findings.check_breakdowns()
    findings.require_model_labels()
    if report:
        _write_report(report, findings, source, contents, anonymise)
    if output:
        write_labels(output, _table(findings, schemes, min_votes or 1, keep or []))
    _print(findings, as_json)
    if output:
        say(f"Wrote the labels of {', '.join(schemes)} to {output}.")


def _table(findings: "Findings", schemes: list[str], least_votes: int, keep: list[str]) -> "Table":
    """Of the choices, or of the spans if no choice is chosen."""
    from lewidi_plugin.outputs.files.label_table import LabelTable

    min_votes = findings.settings.min_votes
    if findings.controls:
        if findings.spans and findings.settings.control:
            raise InputError("-o writes choices or spans, not both. Choose with --control.")
        return LabelTable(findings.analyses, schemes, min_votes, least_votes, keep)
    from lewidi_plugin.outputs.files.span_table import SpanTable

    return SpanTable(list(findings.spans.values()), schemes, min_votes, least_votes, keep)


def _check_paths(
    output: Path | None, report: Path | None, source: Source, plan_files: list[Path] | None
) -> None:
    """Refuse wrong ones before any work is done."""
    from lewidi_plugin.outputs.files.label_formats import check_table_format

    if output:
        check_table_format(output)
        source.check_output(output, plan_files)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError("Give --report a file that ends in .html.")
    if report:
        source.check_output(report, plan_files)


def _anonymised(findings: "Findings", with_groups: bool, pools_groups: bool) -> "Findings":
    from lewidi_plugin.findings.anonymity import anonymise
    from lewidi_plugin.readers.layouts.wide_table import GUESSED_COLUMNS

    anonymous = anonymise(findings.answers, findings.settings, with_groups, pools_groups)
    warn(one.message for one in findings.answers.cautions if one.kind != GUESSED_COLUMNS)
    warn(anonymous.warnings)
    say(f"Left out: {'; '.join(anonymous.left_out)}.")
    return replace(findings, answers=anonymous.answers, settings=anonymous.settings)


def _refuse_mismatch(findings: "Findings", source: Source) -> None:
    """Answers of which none is a vote mean a wrong option, and must not replace a good file."""
    all_votes = [analysis.votes for analysis in findings.all_analyses]
    if any(len(votes) for votes in all_votes):
        return
    reasons = {reason for votes in all_votes for reason in votes.ignored}
    if "unknown_label" in reasons or ("empty" in reasons and source.label_config):
        raise InputError(
            f"No answer fits the controls {listing(findings.controls)} and their "
            "labels. Run it without --labels and --label-config to see what the source holds."
        )


def _schemes_to_write(findings: "Findings", named: list[str], threshold: int | None) -> list[str]:
    """It refuses a scheme that the options ask for and that no control can have."""
    from lewidi_plugin.stats.aggregation.schemes import scheme_named
    from lewidi_plugin.stats.aggregation.schemes.threshold import THRESHOLD_SCHEME

    implied = [THRESHOLD_SCHEME] if threshold else []
    first = findings.all_analyses[0]
    for name in named + implied:
        requirement = scheme_named(name).requires
        if not findings.controls and name not in first.schemes:
            raise InputError(f"These spans have no scheme {name!r}. Use {listing(first.schemes)}.")
        if requirement and not any(name in analysis.schemes for analysis in findings.all_analyses):
            raise InputError(requirement.advice(name, first.votes))
    return list(dict.fromkeys(named or implied or [first.main_scheme]))


def _write_report(
    path: Path, findings: "Findings", source: Source, contents: SourceContents, anonymous: bool
) -> None:
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.report.page import Origin, report_page

    # A file's name can be its author's, and a link would lead to the votes under real names.
    origin = Origin("Annotation report") if anonymous else source.origin(contents)
    with replacing(path) as file:
        file.write(report_page(findings, origin))
    say(f"Wrote the report to {path}.")


def _print(findings: "Findings", as_json: bool) -> None:
    if as_json:
        from lewidi_plugin.outputs.json_documents import findings_json

        sys.stdout.writelines(findings_json(findings))
        cautions = [caution for analysis in findings.all_analyses for caution in analysis.warnings]
        warn(dict.fromkeys(caution.message for caution in cautions))
    else:
        from lewidi_plugin.outputs.terminal.summary import terminal_summary

        print(terminal_summary(findings))
