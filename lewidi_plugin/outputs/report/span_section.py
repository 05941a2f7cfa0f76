"""What the templates of the report and the pages cannot read off a span control's analysis."""

from functools import cached_property

from lewidi_plugin.outputs.report import plots
from lewidi_plugin.outputs.report.items import ShownItem, most_contested
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS
from lewidi_plugin.outputs.verdict.next_steps import next_steps_for_spans
from lewidi_plugin.outputs.verdict.spans import span_verdict
from lewidi_plugin.outputs.wording import SPAN_MEASURES
from lewidi_plugin.stats.spans.records import SpanAnnotator
from lewidi_plugin.stats.spans.results import SpanAnalysis


class SpanSection:
    def __init__(self, analysis: SpanAnalysis, project: int | None, ties: str) -> None:
        self.analysis = analysis
        self.votes = analysis.votes
        self.verdict = span_verdict(analysis)
        self.next_steps = next_steps_for_spans(analysis, project, ties)
        by_label = analysis.by_label
        self.labels = sorted(by_label, key=lambda label: -by_label[label].spans)[:MAX_SHOWN_ROWS]

    @cached_property
    def annotators(self) -> list[tuple[str, SpanAnnotator]]:
        """In a crowd, the most active come first."""
        people = list(self.analysis.annotators.items())
        if len(people) > MAX_SHOWN_ROWS:
            people.sort(key=lambda named: -named[1].votes)
        return people

    @cached_property
    def contested(self) -> list[ShownItem]:
        return most_contested(self.analysis)

    def agreement_plot(self) -> str:
        by_label = self.analysis.by_label
        series = {
            term.title: [
                self.analysis.agreement[key],
                *(getattr(by_label[label], key) for label in self.labels),
            ]
            for key, term in SPAN_MEASURES.items()
        }
        return plots.dots(["All labels", *self.labels], series, "Agreement, with its 95% interval")
