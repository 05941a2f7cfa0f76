"""`lewidi aggregate`."""

import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lewidi_plugin.cli.options import (
    Force,
    Json,
    Keep,
    WithGroups,
    WithNames,
    WithoutGroups,
)
from lewidi_plugin.cli.output import say, warn
from lewidi_plugin.cli.source import PLANS, check_output, origin_of, takes_source
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing

if TYPE_CHECKING:
    from lewidi_plugin.outputs.files.label_table import LabelTable
    from lewidi_plugin.study.anonymity import Anonymised
    from lewidi_plugin.study.source import Source
    from lewidi_plugin.study.study import Study


@takes_source(
    "by",
    "rounds",
    PLANS,
    "adaptive",
    "ties",
    "threshold",
    "positive",
    "checks",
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
    anonymise: Annotated[
        bool, Option("--anonymise", help="Put pseudonyms for people, and leave out the groups.")
    ] = False,
    with_groups: WithGroups = False,
    without_groups: WithoutGroups = False,
    with_names: WithNames = False,
    force: Force = False,
    as_json: Json = False,
) -> str:
    from lewidi_plugin.findings import refuse_misfits
    from lewidi_plugin.outputs.files.label_formats import write_labels
    from lewidi_plugin.study.anonymity import pseudonymise

    _check_endings(output, report)
    _check_disclosure(anonymise, with_names, with_groups, without_groups)
    source = source.with_options(schemes=scheme or None, min_votes=min_votes)
    settings, keep = source.settings, keep or []
    threshold = settings.threshold if "threshold" in source.options else None
    if "anchor" in source.options and not any(
        own.checks for own in (settings, *settings.controls.values())
    ):
        raise InputError("--anchor needs check items. Say where their answers are with --checks.")
    for path in filter(None, [output, report]):
        check_output(path, source)
    study = source.load(data_fields=keep, with_quick_model=report is not None)
    reading = study.answers.reading
    if not force:
        _refuse_foreign(output, report, study)
    if anonymise:
        if output and not (with_groups or without_groups or scheme or threshold):
            _require_no_choice(study)
        anonymous = _anonymised(source, study, with_groups)
        study, keep = anonymous.in_place_of(study), anonymous.kept(keep)
        reading = anonymous.message(reading, source.input_files)

    _refuse_withheld(study, writes_table=output is not None)
    study.require_named_models()
    _refuse_mismatch(study)
    schemes = _schemes_to_write(study, scheme or [], threshold)
    refuse_misfits(study)
    study.require_model_labels()
    if report:
        _write_report(report, study, source, anonymise)
    if output:
        written = study
        # Of the formats, only this one says who gave each vote.
        if output.suffix.lower() == ".json" and not (anonymise or with_names):
            renamed = pseudonymise(study.answers, study.settings)
            written, keep = renamed.in_place_of(study), renamed.kept(keep)
        write_labels(output, _table(written, schemes, min_votes or 1, keep))
    _print(study, as_json)
    if output:
        say(f"Wrote the labels of {', '.join(schemes)} to {output}.")
    return reading


def _table(study: "Study", schemes: list[str], least_votes: int, keep: list[str]) -> "LabelTable":
    from lewidi_plugin.outputs.files.label_table import LabelTable

    controls = study.leading
    if others := [name for name in study.controls if study[name] not in controls]:
        if study.settings.control:
            kinds = f"{controls[0].kind.name} or {study[others[0]].kind.name}"
            raise InputError(f"-o writes {kinds}, not both. Choose with --control.")
        say(f"-o has the {controls[0].kind.name}. For {listing(others)}, name it with --control.")
    return LabelTable(controls, schemes, least_votes, keep)


def _check_endings(output: Path | None, report: Path | None) -> None:
    from lewidi_plugin.outputs.files.label_formats import check_table_format

    if output:
        check_table_format(output)
    if report and report.suffix.lower() not in (".html", ".htm"):
        raise InputError("Give --report a file that ends in .html.")


def _check_disclosure(
    anonymise: bool, with_names: bool, with_groups: bool, without_groups: bool
) -> None:
    if anonymise and with_names:
        raise InputError("Give --anonymise or --with-names, not both.")
    if with_groups and without_groups:
        raise InputError("Give --with-groups or --without-groups, not both.")
    if without_groups and not anonymise:
        raise InputError("--without-groups goes with --anonymise. Add that.")


def _refuse_foreign(output: Path | None, report: Path | None, study: "Study") -> None:
    from lewidi_plugin.outputs.files.overwriting import is_label_table, is_report, refuse_foreign

    if output and output.exists():
        fields = set(map(str, study.answers.data.columns))
        refuse_foreign(output, "a label table", partial(is_label_table, fields=fields))
    if report:
        refuse_foreign(report, "a report", is_report)


def _require_no_choice(study: "Study") -> None:
    """The file would silently hold other labels than it does without --anonymise."""
    from lewidi_plugin.study.anonymity import shapes_labels

    if shapes_labels(study.settings):
        raise AmbiguousError(
            "The labels depend on groups, weights or a tie rule, which --anonymise leaves out.",
            [
                Remedy("they may show how a small group voted", ["--with-groups"]),
                Remedy("you want the majority's labels, without rulings", ["--without-groups"]),
            ],
        )


def _anonymised(source: "Source", study: "Study", with_groups: bool) -> "Anonymised":
    from lewidi_plugin.readers.layouts.wide_table import GUESSED_COLUMNS
    from lewidi_plugin.study.anonymity import anonymise

    answers, files = study.answers, source.input_files
    anonymous = anonymise(
        answers, study.settings, with_groups, pools_groups=bool(study.settings.group_by)
    )
    cautions = [one for one in answers.cautions if one.kind != GUESSED_COLUMNS]
    warn(anonymous.message(one.message, files) for one in cautions)
    warn(anonymous.warnings)
    say(f"Left out: {'; '.join(map(str, anonymous.left_out))}.")
    return anonymous


def _refuse_withheld(study: "Study", writes_table: bool) -> None:
    """A summary says what it lacks, and a table could not."""
    study.require_a_control()
    if writes_table:
        study.refuse_withheld(study.answers.leading(study.settings.control))


def _refuse_mismatch(study: "Study") -> None:
    """Answers of which none is a vote mean a wrong option, and must not replace a good file."""
    all_votes = [analysis.votes for analysis in study.analyses]
    if any(len(votes) for votes in all_votes):
        return
    reasons = {reason for votes in all_votes for reason in votes.ignored}
    if "unknown_label" in reasons or ("empty" in reasons and study.settings.reading.label_config):
        raise InputError(
            f"No answer fits the controls {listing(study.controls)} and their "
            "labels. Run it without --labels and --label-config to see what the source holds."
        )


def _schemes_to_write(study: "Study", named: list[str], threshold: int | None) -> list[str]:
    """It refuses a scheme that the options ask for and that no control can have."""
    from lewidi_plugin.stats.aggregation.schemes import scheme_named
    from lewidi_plugin.stats.aggregation.schemes.threshold import THRESHOLD_SCHEME
    from lewidi_plugin.stats.aggregation.withholding import withholding_cautions

    first = study.analyses[0]
    implied = [THRESHOLD_SCHEME] if threshold and first.votes.are_labels else []
    for name in named + implied:
        requirement = scheme_named(name).requires
        if name in first.withheld_schemes:
            cause = withholding_cautions(first.votes.cautions)[-1]
            raise InputError(f"{name!r} cannot be written. {cause.message}")
        if not first.votes.are_labels and name not in first.schemes:
            raise InputError(
                f"These {first.votes.kind} have no scheme {name!r}. Use {listing(first.schemes)}."
            )
        if requirement and not any(name in analysis.schemes for analysis in study.analyses):
            raise InputError(requirement.advice(name, first.votes))
    return list(dict.fromkeys(named or implied or [first.main_scheme]))


def _write_report(path: Path, study: "Study", source: "Source", anonymous: bool) -> None:
    from lewidi_plugin.outputs.files.atomic import replacing
    from lewidi_plugin.outputs.report import Origin, report_page

    # A file's name can be its author's, and a link would lead to the votes under real names.
    origin = Origin("Annotation report") if anonymous else origin_of(source, study)
    with replacing(path) as file:
        file.write(report_page(study, origin))
    say(f"Wrote the report to {path}.")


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
