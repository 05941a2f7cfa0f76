"""A span control's pages."""

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.data.markings import Span
from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.files.span_table import SpanTable
from lewidi_plugin.outputs.pages.control_pages import Content, ControlPages, Surroundings
from lewidi_plugin.outputs.pages.item_details import shown_votes
from lewidi_plugin.outputs.report.shading import marked, shaded
from lewidi_plugin.outputs.report.span_section import SpanSection
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.spans.results import SpanAnalysis


class SpanPages(ControlPages):
    template_prefix = "span_"

    def __init__(self, analysis: SpanAnalysis, around: Surroundings) -> None:
        section = SpanSection(analysis, around.origin.project, around.settings.ties)
        super().__init__(analysis, section, around)
        self._spans = analysis

    def _table(self, only: Ints, keep: list[str]) -> SpanTable:
        analysis, min_votes = self._spans, self._around.settings.min_votes
        return SpanTable([analysis], [analysis.main_scheme], min_votes, keep=keep, only=only)

    def _about_item(self, item: int) -> dict[str, object]:
        analysis = self._spans
        text = analysis.votes.text[item]
        of_vote = analysis.spans.of_vote[analysis.votes.on_item(item)]
        balanced = analysis.schemes[BALANCED_SCHEME].labels.soft
        hard = {
            scheme: [
                Span(one["start"], one["end"], one["label"])
                for one in analysis.hard_spans(scheme, item)
            ]
            for scheme in analysis.shown_schemes
        }
        return {
            "support": shaded(text, analysis.soft_stretches(balanced, item)),
            "ruled": marked(text, analysis.spans.of_ruling.get(item, ())),
            "shown_votes": shown_votes(
                analysis.votes, item, [counted(len(own), "span") for own in of_vote]
            ),
            "vote_pieces": [marked(text, own) for own in of_vote],
            "scheme_pieces": {scheme: marked(text, spans) for scheme, spans in hard.items()},
        }

    def _about_annotator(self, name: str) -> dict[str, object]:
        return {}

    def _breakdown(self, field: str | None) -> Content:
        return self._render("not_for_spans", "Breakdown", under="breakdown")

    def _plan(self) -> Content:
        return self._render("not_for_spans", "Plan", under="plan")

    def _model(self) -> Content:
        return self._render("not_for_spans", "Model", under="model")
