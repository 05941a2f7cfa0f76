"""The summary that `lewidi aggregate` prints. It fits one screen; --json has the rest."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from lewidi_plugin.errors import counted
from lewidi_plugin.findings import findings_of, unapplied_settings
from lewidi_plugin.findings.annotators import names_line
from lewidi_plugin.findings.estimated import WithAllVotes
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.outputs.next_steps import next_steps
from lewidi_plugin.outputs.terminal.layout import as_lines, wrapped
from lewidi_plugin.readers.layouts.wide_table import GUESSED_COLUMNS
from lewidi_plugin.stats.cautions import PARTIAL_COVERAGE
from lewidi_plugin.study.control import ControlStudy
from lewidi_plugin.study.study import Study
from lewidi_plugin.telling.blocks import Paragraph, Table
from lewidi_plugin.telling.wording import ignored_answers, interval, number, short

MAX_CONTROLS = 12
MAX_REMARKS = 3


def terminal_summary(study: Study) -> str:
    """The one leading control is told in detail, and any others in a row each."""
    controls = list(study.controls.values())
    in_detail = study.leading[0] if len(study.leading) == 1 else None
    # Where there are estimates, they are the figures to quote.
    lines = [
        line for one in controls for line in _told(one.finding(WithAllVotes), one is in_detail)
    ]
    lines += wrapped(_headline(in_detail)) if in_detail else _overview(controls)
    for control in controls:
        for finding in findings_of(control).values():
            if not isinstance(finding, WithAllVotes):
                lines += _told(finding, control is in_detail)
    if in_detail and len(controls) > 1:
        lines += _overview([control for control in controls if control is not in_detail])
    if not in_detail:
        people = [name for analysis in study.analyses for name in analysis.annotators]
        lines += as_lines([names_line(people)])
    if left_out := study.left_out:
        names = [f"{name} ({kind})" for name, kind in left_out.items()]
        lines += wrapped(f"Left out: {', '.join(names)}.", max_lines=2)
    unapplied = [line for why in unapplied_settings(study) for line in wrapped(f"! {why}")]
    has_votes = in_detail and len(in_detail.counted)
    step = wrapped(f"Next: {next_steps(in_detail)[0].sentence}") if in_detail and has_votes else []
    return "\n".join([*lines, *unapplied, *_remarks(study), *step])


def _told(finding: Finding[Any], in_detail: bool) -> list[str]:
    if not finding.is_brief or (finding.is_routine and not in_detail) or finding.result is None:
        return []
    scope = "" if in_detail else f"({short(finding.control.name)}) "
    return as_lines(finding.in_brief(finding.result), scope)


def _headline(control: ControlStudy) -> str:
    votes = control.counted
    line = (
        f"{votes.name} ({control.telling.sort}): {counted(len(votes.items), 'item')}, "
        f"{counted(len(votes.annotators), 'annotator')}, {counted(len(votes), 'vote')}"
    )
    return f"{line}; ignored {ignored_answers(votes)}" if votes.ignored else line


def _overview(controls: Sequence[ControlStudy]) -> list[str]:
    def cells(control: ControlStudy) -> dict[str, str]:
        votes, telling = control.counted, control.telling
        measure = telling.plain_measure
        return {
            "Items": f"{len(votes.items):,}",
            "Votes": f"{len(votes):,}",
            "α [95%]": interval(control.analysis.alpha),
            telling.measures[measure].title: number(control.analysis.agreement[measure]),
            "Rulings": f"{votes.rulings.count:,}" if votes.rulings else "",
        }

    shown = controls[:MAX_CONTROLS]
    table = Table.of("Control", ((short(control.name, 32), cells(control)) for control in shown))
    more = f"{len(controls) - len(shown)} more controls. " if len(controls) > len(shown) else ""
    return as_lines([table, Paragraph(f"{more}See one in detail with --control NAME.")])


def _remarks(study: Study) -> list[str]:
    """Warnings and flags. One that holds for several controls stands once."""
    warnings: dict[str, list[str]] = defaultdict(list)
    flags: dict[str, list[str]] = defaultdict(list)
    analyses = study.analyses
    for analysis in analyses:
        # The line on how the source was read names a wide table's annotators already.
        for warning in (one for one in analysis.warnings if one.kind != GUESSED_COLUMNS):
            warnings[warning.message].append(analysis.votes.name)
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
