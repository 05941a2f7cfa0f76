"""`lewidi aggregate`."""

import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import By, Json, Keep, PretrainedName, Ties, WithGroups
from lewidi_plugin.cli.output import say
from lewidi_plugin.cli.session import environment, opened_store
from lewidi_plugin.cli.source import Source, takes_source
from lewidi_plugin.errors import InputError, listing

if TYPE_CHECKING:
    from lewidi_plugin.data.answers import Answers
    from lewidi_plugin.findings.findings import ControlFindings
    from lewidi_plugin.findings.gathering import History
    from lewidi_plugin.settings import Settings
    from lewidi_plugin.stats.results import Analysis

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
    keep: Keep = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Write the report, a page that works offline."),
    ] = None,
    by: By = None,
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
    checks: Annotated[
        str | None,
        Option(metavar="FIELD", help="The field with check items' answers, or ground_truth."),
    ] = None,
    anchor: Annotated[
        bool, Option("--anchor", help="Hold check items at their answers in Dawid-Skene.")
    ] = False,
    pretrained: PretrainedName = None,
    as_json: Json = False,
) -> None:
    """Measure agreement and compute labels. Changes nothing in the source."""
    from lewidi_plugin.findings.gathering import analyse_control, gather
    from lewidi_plugin.outputs.files.atomic import refuse_overwriting
    from lewidi_plugin.outputs.files.label_table import LabelTable, check_table_format, write_labels
    from lewidi_plugin.outputs.json_documents import analysis_json
    from lewidi_plugin.outputs.terminal.summary import terminal_summary

    if output:
        check_table_format(output)
        refuse_overwriting(output, source.files or [])
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError("Give --report a file that ends in .html.")
    settings = source.settings(
        schemes=scheme or None,
        min_votes=min_votes,
        ties=ties,
        threshold=threshold,
        positive=positive,
        checks=checks,
        anchor=anchor or None,
        pretrained=pretrained,
        by=by,
    )
    if anchor and not any(own.checks for own in (settings, *settings.controls.values())):
        raise InputError("--anchor needs check items. Say where their answers are with --checks.")
    answers = source.read(settings, data=[settings.by or ""])
    answers, settings = (
        _anonymised(answers, settings, with_groups) if anonymise else (answers, settings)
    )
    analyses = [
        analyse_control(answers.votes(name, settings), settings, pretrained is not None)
        for name in source.controls(answers, settings)
    ]
    _refuse_mismatch(analyses, source)
    schemes = list(dict.fromkeys(scheme or ["threshold" if threshold else DEFAULT_SCHEME]))
    _require_schemes(analyses, [*schemes, *(["threshold"] if threshold else [])])
    history = _history(source)
    findings = [gather(one, settings, history, report is not None) for one in analyses]
    if report:
        _write_report(report, findings, source, history, answers.left_out, anonymise)
    if output:
        write_labels(
            output, LabelTable(analyses, schemes, settings.min_votes, min_votes or 1, keep or ())
        )
    if as_json:
        sys.stdout.writelines(analysis_json(findings, answers.left_out))
        for message in dict.fromkeys(w.message for analysis in analyses for w in analysis.warnings):
            say(f"Warning: {message}")
    else:
        print(terminal_summary(findings, answers.left_out))
    if output:
        say(f"Wrote the labels of {', '.join(schemes)} to {output}.")


def _anonymised(
    answers: "Answers", settings: "Settings", with_groups: bool
) -> tuple["Answers", "Settings"]:
    from lewidi_plugin.findings.anonymity import anonymise

    anonymous = anonymise(answers, settings, with_groups)
    for warning in (*(caution.message for caution in answers.cautions), *anonymous.warnings):
        say(f"Warning: {warning}")
    say(f"Left out: {'; '.join(anonymous.left_out)}.")
    return anonymous.answers, anonymous.settings


def _history(source: Source) -> "History":
    from lewidi_plugin.findings.gathering import History

    if source.snapshot is None:
        return History()
    with opened_store() as store:
        return History.of(store, source.snapshot)


def _write_report(
    path: Path,
    findings: list["ControlFindings"],
    source: Source,
    history: "History",
    left_out: Mapping[str, str],
    anonymous: bool,
) -> None:
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.report.page import Origin, report_page

    names = [
        *(file.name for file in source.files or ()),
        *(f"project {n}" for n in source.project or ()),
    ]
    # A file's name can be its author's, and a link would lead to the votes under their own names.
    origin = Origin("Annotation report" if anonymous else ", ".join(names[:3]), left_out=left_out)
    if source.snapshot and not anonymous:
        project, url = source.snapshot.project, environment().studio_url
        origin = Origin(project.title, project.id, url, None, history.failure, left_out)
    with replacing(path) as file:
        file.write(report_page(findings, origin))
    say(f"Wrote the report to {path}.")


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
    from lewidi_plugin.stats.aggregation.schemes import scheme_named

    for name in schemes:
        requirement = scheme_named(name).requires
        if requirement and not any(name in analysis.schemes for analysis in analyses):
            raise InputError(requirement.advice(name, analyses[0].votes))
