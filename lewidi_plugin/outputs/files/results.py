"""The label table and the report as files, with what is checked before either is written."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.findings import refuse_misfits
from lewidi_plugin.findings.certainty import about_dropped
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.label_formats import check_table_format, write_labels
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.files.overwriting import (
    check_output,
    is_label_table,
    is_report,
    refuse_foreign,
)
from lewidi_plugin.readers.layouts.wide_table import GUESSED_COLUMNS
from lewidi_plugin.stats.aggregation.schemes import scheme_named
from lewidi_plugin.stats.aggregation.schemes.threshold import THRESHOLD_SCHEME
from lewidi_plugin.stats.aggregation.withholding import withholding_cautions
from lewidi_plugin.study.anonymity import Anonymised, anonymise, pseudonymise, shapes_labels
from lewidi_plugin.study.source import Source
from lewidi_plugin.study.study import Study


@dataclass(frozen=True)
class Results:
    """A study as it is to be shown: as it was loaded, or anonymised."""

    source: Source
    as_loaded: Study
    study: Study
    anonymous: Anonymised | None = None

    @classmethod
    def of(cls, source: Source, study: Study) -> Self:
        return cls(source, study, study)

    def anonymised(self, with_groups: bool) -> Self:
        study = self.as_loaded
        pools_groups = bool(study.settings.group_by)
        anonymous = anonymise(study.answers, study.settings, with_groups, pools_groups=pools_groups)
        return replace(self, study=anonymous.in_place_of(study), anonymous=anonymous)

    def told(self, message: str) -> str:
        """Without anyone's name, if they are anonymised."""
        files = self.source.input_files
        return self.anonymous.message(message, files) if self.anonymous else message

    @property
    def anonymity_warnings(self) -> list[str]:
        """An anonymised study has lost its cautions, which can name people."""
        if self.anonymous is None:
            return []
        cautions = (one for one in self.as_loaded.answers.cautions if one.kind != GUESSED_COLUMNS)
        return [*(self.told(one.message) for one in cautions), *self.anonymous.warnings]

    def require_no_choice_of_groups(self) -> None:
        """An anonymised table would silently hold other labels than one with names."""
        if shapes_labels(self.as_loaded.settings):
            raise AmbiguousError(
                "The labels depend on groups, weights or a tie rule, which --anonymise leaves out.",
                [
                    Remedy("they may show how a small group voted", ["--with-groups"]),
                    Remedy("you want the majority's labels, without rulings", ["--without-groups"]),
                ],
            )

    def refuse_wrong_options(self) -> None:
        """Pages and jobs say what does not apply, and go on."""
        study = self.study
        settings = study.settings
        has_checks = any(own.checks for own in (settings, *settings.controls.values()))
        if self.source.options.get("anchor") and not has_checks:
            raise InputError(
                "--anchor needs check items. Say where their answers are with --checks."
            )
        study.require_a_control()
        study.require_named_models()
        _refuse_mismatch(study)
        self.schemes()
        refuse_misfits(study)
        study.require_model_labels()

    def schemes(self) -> list[str]:
        """Those that the options ask for, or else the main one."""
        options = self.source.options
        threshold = self.source.settings.threshold if "threshold" in options else None
        return schemes_to_write(self.study, list(options.get("schemes", ())), threshold)

    def refuse_foreign_labels(self, path: Path) -> None:
        fields = set(map(str, self.as_loaded.answers.data.columns))
        refuse_foreign(path, "a label table", partial(is_label_table, fields=fields))

    def write_labels(
        self,
        path: Path,
        schemes: Sequence[str],
        least_votes: int,
        keep: Sequence[str],
        with_names: bool,
        least_certainty: float = 0.0,
    ) -> list[str]:
        """Returns what it lacks, if anything."""
        study, renamed = self.study, self.anonymous
        study.refuse_withheld(study.answers.leading(study.settings.control))
        fields = renamed.kept(keep) if renamed else keep
        # Of the formats, only this one says who gave each vote.
        if path.suffix.lower() == ".json" and not (renamed or with_names):
            pseudonyms = pseudonymise(study.answers, study.settings)
            study, fields = pseudonyms.in_place_of(study), pseudonyms.kept(keep)
        controls = study.leading
        kind = controls[0].kind.name
        others = [name for name in study.controls if study[name] not in controls]
        if others and study.settings.control:
            kinds = f"{kind} or {study[others[0]].kind.name}"
            raise InputError(f"-o writes {kinds}, not both. Choose with --control.")
        table = LabelTable(controls, schemes, least_votes, fields, least_certainty=least_certainty)
        shown = (self.study[own.name].analysis for own in controls)
        lacks = [about_dropped(analysis, least_certainty, schemes[0]) for analysis in shown]
        write_labels(path, table)
        if others:
            lacks.append(f"-o has the {kind}. For {listing(others)}, name it with --control.")
        return list(filter(None, lacks))

    def write_report(self, path: Path) -> None:
        from lewidi_plugin.outputs.report import Origin, report_page

        # A file's name can be its author's, and a link would lead to the votes under real names.
        origin = (
            Origin("Annotation report") if self.anonymous else Origin.of(self.source, self.study)
        )
        with replacing(path) as file:
            file.write(report_page(self.study, origin))


def check_labels_file(path: Path, source: Source) -> None:
    check_table_format(path)
    check_output(path, source)


def check_report_file(path: Path, source: Source, force: bool) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError("Give the report a file that ends in .html.")
    check_output(path, source)
    if not force:
        refuse_foreign(path, "a report", is_report)


def _refuse_mismatch(study: Study) -> None:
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


def schemes_to_write(study: Study, named: list[str], threshold: int | None) -> list[str]:
    """It refuses a scheme that the options ask for and that no control can have."""
    first = study.analyses[0]
    implied = [THRESHOLD_SCHEME] if threshold and first.votes.are_labels else []
    for name in named + implied:
        refuse_missing_scheme(name, study.analyses)
    return list(dict.fromkeys(named or implied or [first.main_scheme]))


def refuse_missing_scheme(name: str, analyses: Sequence[Analysis]) -> None:
    first, requirement = analyses[0], scheme_named(name).requires
    if name in first.withheld_schemes:
        cause = withholding_cautions(first.votes.cautions)[-1]
        raise InputError(f"{name!r} cannot be written. {cause.message}")
    if not first.votes.are_labels and name not in first.schemes:
        raise InputError(
            f"These {first.votes.kind} have no scheme {name!r}. Use {listing(first.schemes)}."
        )
    if requirement and not any(name in analysis.schemes for analysis in analyses):
        raise InputError(requirement.advice(name, first.votes))
