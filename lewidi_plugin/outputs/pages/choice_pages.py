"""The pages of a control that classifies."""

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.pages.control_pages import Content, ControlPages, Surroundings
from lewidi_plugin.outputs.pages.item_details import ItemLabels, shown_votes
from lewidi_plugin.outputs.pages.plan_offers import offers
from lewidi_plugin.outputs.report.section import MAX_SHOWN_ROWS, Section
from lewidi_plugin.outputs.verdict.bias import about_gaps
from lewidi_plugin.outputs.verdict.spending import about_plans
from lewidi_plugin.stats.annotators.differences import departures, shared_rates


class ChoicePages(ControlPages):
    def __init__(self, findings: ControlFindings, around: Surroundings) -> None:
        super().__init__(findings.analysis, Section(findings, around.origin.project), around)
        self._findings = findings
        self._labels = ItemLabels(findings)

    def _table(self, only: Ints, keep: list[str]) -> LabelTable:
        analysis, min_votes = self._findings.analysis, self._around.settings.min_votes
        return LabelTable([analysis], [analysis.main_scheme], min_votes, keep=keep, only=only)

    def _about_item(self, item: int) -> dict[str, object]:
        votes = self._votes
        labels = [votes.labels[label] for label in votes.label[votes.on_item(item)]]
        return {
            "shown_votes": shown_votes(votes, item, labels),
            "schemes": self._labels.of_schemes(item),
            "models": self._labels.of_models(item),
            "imputed": self._findings.analysis.imputed(item),
        }

    def _about_annotator(self, name: str) -> dict[str, object]:
        votes, analysis = self._votes, self._findings.analysis
        code, group = votes.annotators.index(name), analysis.annotators[name].group
        return {
            "with_all": shared_rates(votes, code, votes),
            "with_group": shared_rates(votes, code, votes.by_group[group]) if group else None,
            "departures": departures(analysis.annotators, name)[:MAX_SHOWN_ROWS],
            "side": (analysis.sides or {}).get(name),
        }

    def _breakdown(self, field: str | None) -> Content:
        by = self._findings.split_by(self._findings.settings.by if field is None else field)
        return self._render(
            "breakdown",
            "Breakdown",
            by=by,
            sentences=about_gaps(by, self._analysis.withheld),
            fields=list(self._usual_values),
        )

    def _plan(self) -> Content:
        findings = self._findings
        return self._render(
            "plan",
            "Plan",
            findings=findings,
            under_way=about_plans(findings),
            offers=offers(findings, self._around.origin.project, self._around.has_other_controls),
        )

    def _model(self) -> Content:
        return self._render("model", "Model", findings=self._findings)
