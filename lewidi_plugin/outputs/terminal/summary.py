"""The summary that `lewidi aggregate` prints. It fits one screen; --json has the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice, zip_longest

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.findings import Findings
from lewidi_plugin.outputs.terminal.layout import (
    MAX_GROUPS,
    MAX_ROWS,
    headline,
    names_line,
    text_table,
    wrapped,
)
from lewidi_plugin.outputs.terminal.model_annotators import model_annotator_table
from lewidi_plugin.outputs.verdict.bias import about_gaps
from lewidi_plugin.outputs.verdict.model_annotators import about_model_annotators
from lewidi_plugin.outputs.verdict.opening import about_anchoring
from lewidi_plugin.outputs.verdict.people import about_people
from lewidi_plugin.outputs.verdict.rounds import about_rounds
from lewidi_plugin.outputs.verdict.rulings import about_rulings
from lewidi_plugin.outputs.verdict.spending import about_estimates, about_imputation, about_plans
from lewidi_plugin.outputs.wording import MEASURES, interval, number, percent, short, told_apart
from lewidi_plugin.readers.layouts.wide_table import GUESSED_COLUMNS
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.bias.gaps import Breakdown
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.stats.results import Analysis

MAX_CONTROLS = 12
MAX_GROUP_PAIRS = 3
MAX_REMARKS = 3

#: The schemes for which the table of groups shows how often they overrule each.
_SCHEMES_BY_GROUP = (MAJORITY_SCHEME, BALANCED_SCHEME, "dawid_skene", FINAL_SCHEME)


def terminal_summary(findings: Findings) -> str:
    analyses = findings.analyses
    lines = []
    for name, control in findings.controls.items():
        lines += _about_one_control(about_estimates(control), name, len(analyses))
    if analyses:
        lines += _in_detail(analyses[0]) if len(analyses) == 1 else _overview(analyses)
    for name, control in findings.controls.items():
        if control.by:
            lines += _breakdown(control.analysis, control.by)
        for sentence in (
            *about_gaps(control.by, control.analysis.withheld),
            *about_anchoring(control.anchoring),
        ):
            lines += wrapped(sentence)
        lines += model_annotator_table(control.model_annotators)
        sentences = [
            *about_model_annotators(control.model_annotators),
            *about_imputation(control.analysis),
            *about_rounds(control.rounds),
            *about_people(control.people),
            *about_plans(control),
        ]
        lines += _about_one_control(sentences, name, len(analyses))
    for spans in islice(findings.spans.values(), MAX_CONTROLS):
        from lewidi_plugin.outputs.terminal.spans import span_lines

        lines += span_lines(spans, in_detail=len(findings.all_analyses) == 1)
    if left_out := findings.left_out:
        names = [f"{name} ({kind})" for name, kind in left_out.items()]
        lines += wrapped(f"Left out: {', '.join(names)}.", max_lines=2)
    return "\n".join([*lines, *_remarks(findings)])


def _about_one_control(sentences: Sequence[str], name: str, controls: int) -> list[str]:
    scope = f"({short(name)}) " if controls > 1 else ""
    return [line for sentence in sentences for line in wrapped(scope + sentence)]


def _overview(analyses: Sequence[Analysis]) -> list[str]:
    rows = [
        (
            short(analysis.votes.name, 32),
            f"{len(analysis.votes.items):,}",
            f"{len(analysis.votes):,}",
            interval(analysis.alpha),
            number(analysis.agreement["pairwise"]),
            f"{analysis.votes.rulings.count:,}" if analysis.votes.rulings else "",
        )
        for analysis in analyses[:MAX_CONTROLS]
    ]
    more = f"{len(analyses) - len(rows)} more controls. " if len(analyses) > len(rows) else ""
    return [
        *text_table(("Control", "Items", "Votes", "α [95%]", "Pairs agree", "Rulings"), rows),
        f"{more}See one in detail with --control NAME.",
        *names_line([name for analysis in analyses for name in analysis.annotators]),
    ]


def _in_detail(analysis: Analysis) -> list[str]:
    lines = wrapped(
        headline(analysis.votes, "multiple choice" if analysis.options else analysis.votes.scale)
    )
    if not len(analysis.votes):
        return lines
    lines += _labels(analysis)
    lines += _agreement(analysis.agreement)
    lines += _annotators(analysis.annotators)
    if analysis.groups:
        lines += _groups(analysis)
    if analysis.sides:
        shares = (f"{name} {own.left:.0%}" for name, own in analysis.sides.items())
        lines += wrapped(f"Chose the left: {', '.join(shares)}", max_lines=2)
    lines += wrapped(" ".join(about_rulings(analysis)))
    ties = [
        f"{name} {own.tied.sum():,}"
        for name, own in analysis.shown_schemes.items()
        if own.tied.any()
    ]
    if ties:
        lines += wrapped(f"Ties: {', '.join(ties)}")
    return lines


def _labels(analysis: Analysis) -> list[str]:
    rates = {name: label.rate for name, label in analysis.by_column.items()}
    commonest = sorted(rates, key=lambda name: -rates[name])[:MAX_ROWS]
    shown = told_apart(rates, 24)
    text = ", ".join(f"{shown[name]} {rates[name]:.0%}" for name in commonest)
    if len(rates) > 2 and analysis.confusions and not analysis.options:
        one, other = analysis.confusions[0].labels
        text += f"; most confused: {shown[one]} and {shown[other]}"
    return wrapped(f"Labels: {text}", max_lines=2)


def _agreement(agreement: Mapping[str, Estimate]) -> list[str]:
    """The coefficients, in two halves side by side."""
    if agreement["pairwise"].value is None:
        return []
    cells = [
        (term.title, interval(agreement[key])) for key, term in MEASURES.items() if key in agreement
    ]
    half = (len(cells) + 1) // 2
    halves = zip_longest(cells[:half], cells[half:], fillvalue=("", ""))
    first, *others = [(*left, *right) for left, right in halves]
    lines = text_table(first, others)
    undefined = [one for key, one in agreement.items() if key in MEASURES and one.value is None]
    if reasons := dict.fromkeys(str(one.why) for one in undefined):
        lines += wrapped(f"Undefined (-): {'; '.join(reasons)}.")
    return lines


def _annotators(annotators: Mapping[str, Profile]) -> list[str]:
    if len(annotators) > MAX_ROWS:
        return names_line(list(annotators))
    header = ("Annotator", "Group", "Votes", "Mostly", "κ others", "κ group", "Secs", "Checks")
    labels = told_apart((label for own in annotators.values() for label in own.label_rates), 10)
    return text_table(
        header, [_annotator_row(name, own, labels) for name, own in annotators.items()]
    )


def _annotator_row(name: str, person: Profile, short_labels: Mapping[str, str]) -> list[str]:
    favourite = max(person.label_rates, key=lambda label: person.label_rates[label])
    return [
        name,
        short(person.group or "", 12),
        f"{person.votes:,}",
        f"{short_labels[favourite]} {person.label_rates[favourite]:.0%}",
        number(person.kappa_with_others),
        number(person.kappa_with_group) if person.group else "",
        f"{person.time.median_seconds:.1f}" if person.time else "",
        f"{person.checks.correct}/{person.checks.items}" if person.checks else "",
    ]


def _groups(analysis: Analysis) -> list[str]:
    schemes = [name for name in _SCHEMES_BY_GROUP if name in analysis.shown_schemes]
    first, *others = schemes
    shown = told_apart(analysis.groups, 16)
    rows = [
        (
            shown[name],
            f"{group.coverage:.0%}",
            number(group.agreement["krippendorff_alpha"]),
            *(f"{group.overruled[scheme]:,}" for scheme in schemes),
        )
        for name, group in islice(analysis.groups.items(), MAX_GROUPS)
    ]
    lines = text_table(("Group", "Covers", "α within", f"Overruled by {first}", *others), rows)
    for pair in analysis.group_pairs[:MAX_GROUP_PAIRS]:
        lines += wrapped(
            f"{' vs '.join(shown[name] for name in pair.groups)}: cross κ "
            f"{interval(pair.cross_kappa)}; majorities differ on {pair.differing:,}"
        )
    return lines


def _breakdown(analysis: Analysis, by: Breakdown) -> list[str]:
    labels = analysis.labels[:MAX_ROWS]
    shown = told_apart(by.values, 24)
    rows = [
        (
            shown[value],
            f"{own.items:,}",
            *(percent(own.schemes[analysis.share_scheme][label]) for label in labels),
            interval(own.agreement["krippendorff_alpha"]),
        )
        for value, own in by.values.items()
    ]
    title = f"{short(analysis.votes.name, 12)} by {short(by.field, 16)}"
    return text_table((title, "Items", *told_apart(labels, 10).values(), "α"), rows)


def _remarks(findings: Findings) -> list[str]:
    """Warnings and flags. One that holds for several controls stands once."""
    warnings: dict[str, list[str]] = defaultdict(list)
    flags: dict[str, list[str]] = defaultdict(list)
    analyses = findings.all_analyses
    for analysis in analyses:
        # The line on how the source was read names a wide table's annotators already.
        for warning in (one for one in analysis.warnings if one.kind != GUESSED_COLUMNS):
            warnings[warning.message].append(analysis.votes.name)
    for analysis in findings.analyses:
        for name, person in analysis.annotators.items():
            for flag in person.flags:
                flags[f"Check {name}: {flag.evidence}."].append(analysis.votes.name)
    # That a group has seen only part of the items is never among the warnings that are cut.
    on_coverage = {
        one.message: warnings[one.message]
        for analysis in analyses
        for one in analysis.warnings
        if one.kind == PARTIAL_COVERAGE
    }
    return [
        *_first_few(on_coverage | warnings, "warning", len(analyses)),
        *_first_few(flags, "flag", len(analyses)),
    ]


def _first_few(controls_by_remark: Mapping[str, list[str]], noun: str, controls: int) -> list[str]:
    lines = []
    for remark, concerned in islice(controls_by_remark.items(), MAX_REMARKS):
        scope = "" if len(concerned) == controls else f"({short(', '.join(concerned))}) "
        lines += wrapped(f"! {scope}{remark}", max_lines=3)
    if (more := len(controls_by_remark) - MAX_REMARKS) > 0:
        lines.append(f"! {counted(more, f'more {noun}')} in --json.")
    return lines
