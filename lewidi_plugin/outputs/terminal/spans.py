"""A span control in the summary that `lewidi aggregate` prints."""

from itertools import islice

from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.terminal.layout import (
    MAX_GROUPS,
    MAX_ROWS,
    headline,
    names_line,
    text_table,
    wrapped,
)
from lewidi_plugin.outputs.verdict.rulings import about_rulings
from lewidi_plugin.outputs.verdict.spans import about_disagreements, about_marking_alone
from lewidi_plugin.outputs.wording import SPAN_MEASURES, interval, number, short, told_apart
from lewidi_plugin.stats.spans.results import SpanAnalysis


def span_lines(analysis: SpanAnalysis, in_detail: bool) -> list[str]:
    lines = wrapped(headline(analysis.votes, counted(len(analysis.spans), "span")))
    if not len(analysis.votes):
        return lines
    figures = (
        f"{term.title} {interval(analysis.agreement[key])}" for key, term in SPAN_MEASURES.items()
    )
    lines += wrapped(", ".join(figures))
    if not in_detail:
        return lines
    lines += _labels(analysis) + _annotators(analysis) + _groups(analysis)
    sentences = (
        about_disagreements(analysis) + about_marking_alone(analysis) + about_rulings(analysis)
    )
    return lines + wrapped(" ".join(sentences))


def _labels(analysis: SpanAnalysis) -> list[str]:
    by_label, shown = analysis.by_label, told_apart(analysis.labels, 24)
    rows = [
        (
            shown[name],
            f"{by_label[name].spans:,}",
            *(number(getattr(by_label[name], key)) for key in SPAN_MEASURES),
        )
        for name in sorted(by_label, key=lambda name: -by_label[name].spans)[:MAX_ROWS]
    ]
    return text_table(("Label", "Spans", *(term.title for term in SPAN_MEASURES.values())), rows)


def _annotators(analysis: SpanAnalysis) -> list[str]:
    if len(analysis.annotators) > MAX_ROWS:
        return names_line(list(analysis.annotators))
    rows = [
        (
            name,
            short(person.group or "", 12),
            f"{person.votes:,}",
            f"{person.spans:,}",
            number(person.exact_f1),
            number(person.overlap_f1),
        )
        for name, person in analysis.annotators.items()
    ]
    return text_table(("Annotator", "Group", "Votes", "Spans", "Exact F1", "Overlap F1"), rows)


def _groups(analysis: SpanAnalysis) -> list[str]:
    shown = told_apart(analysis.groups, 16)
    rows = [
        (shown[name], f"{group.coverage:.0%}", number(group.agreement["overlap_f1"]))
        for name, group in islice(analysis.groups.items(), MAX_GROUPS)
    ]
    rows += [
        (" vs ".join(shown[name] for name in pair.groups), "", number(pair.agreement["overlap_f1"]))
        for pair in analysis.group_pairs[:MAX_GROUPS]
    ]
    return text_table(("Group", "Covers", "Overlap F1"), rows)
