"""What the templates of the report and the pages cannot read off one control's findings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.findings.findings import ControlFindings
from lewidi_plugin.models.evaluation.scores import Scores
from lewidi_plugin.outputs.report import plots
from lewidi_plugin.outputs.report.items import ShownItem, most_contested
from lewidi_plugin.outputs.verdict.next_steps import next_steps
from lewidi_plugin.outputs.verdict.opening import verdict
from lewidi_plugin.outputs.wording import MEASURES, told_apart
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.agreement.annotator_pairs import PairAgreement
from lewidi_plugin.stats.annotators.profiles import Profile
from lewidi_plugin.stats.bias.anchoring import Anchoring
from lewidi_plugin.stats.bias.gaps import HARD_MAJORITY, Breakdown, Gap, LabelGap
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.results import Analysis

#: What a plot or a table shows at most, so that the page stays quick and readable.
MAX_SHOWN_ROWS = 12
MAX_SHOWN_GAPS = 6


@dataclass(frozen=True)
class ModelRow:
    title: str
    scores: Scores
    prior: Scores


class Section:
    def __init__(self, findings: ControlFindings, project: int | None) -> None:
        self.findings = findings
        self.analysis = findings.analysis
        self.votes = findings.analysis.votes
        self.verdict = verdict(findings)
        self.next_steps = next_steps(findings, project)
        self.measures = [name for name in MEASURES if name in self.analysis.agreement]
        self.by_label = self.analysis.by_column
        commonest = sorted(self.by_label, key=lambda label: -self.by_label[label].rate)
        self.labels = [label for label in self.by_label if label in commonest[:MAX_SHOWN_ROWS]]

    @cached_property
    def annotators(self) -> list[tuple[str, Profile]]:
        """In a crowd, the flagged come first, and then the most active."""
        people = self.analysis.annotators
        names = list(people)
        if len(names) > MAX_SHOWN_ROWS:
            names.sort(key=lambda name: (not people[name].flags, -people[name].votes))
        return [(name, people[name]) for name in names]

    @cached_property
    def contested(self) -> list[ShownItem]:
        return most_contested(self.analysis)

    def group_rate(self, group: str, label: str) -> float:
        """How often the group gives a label, or ticks an option."""
        if options := self.analysis.options:
            return options[label].groups[group].label_rates.get("yes", 0.0)
        return self.analysis.groups[group].label_rates.get(label, 0.0)

    def gaps(self, by: Breakdown) -> list[LabelGap]:
        """The clearest first."""
        return by.headline.clearest(MAX_SHOWN_GAPS)

    @cached_property
    def model_rows(self) -> list[ModelRow]:
        """What the model and the prior score on all items, for each group and within each value."""
        if self.findings.model is None:
            return []
        model, prior = self.findings.model.out_of_fold, self.findings.model.prior
        against_majority = model.schemes[MAJORITY_SCHEME]
        overall = model.schemes[BALANCED_SCHEME] | {
            name: against_majority[name] for name in ("micro_f1", "macro_f1")
        }
        return [
            ModelRow("All items", overall, prior.schemes[BALANCED_SCHEME]),
            *(
                ModelRow(f"Group {name}", model.groups[name], prior.groups[name])
                for name in model.groups
            ),
            *(ModelRow(value, model.by[value], prior.by[value]) for value in model.by),
        ]

    def agreement_plot(self) -> str:
        values = [self.analysis.agreement[name] for name in self.measures]
        titles = [MEASURES[name].title for name in self.measures]
        return plots.dots(titles, {"": values}, "Agreement, with its 95% interval")

    def matrix_plot(self) -> str | None:
        names, kappas = kappa_matrix(self.analysis.annotator_pairs, self.analysis)
        return plots.matrix(names, kappas) if np.isfinite(kappas).any() else None

    def confusion_plot(self) -> str:
        confusions = self.analysis.confusions
        shown = told_apart((label for one in confusions for label in one.labels), 26)
        rows = [" / ".join(shown[label] for label in one.labels) for one in confusions]
        values = [Estimate(one.share) for one in confusions]
        return plots.dots(rows, {"": values}, "Share of all disagreements", percent=True)

    def overruled_plot(self) -> str:
        schemes = list(self.analysis.shown_schemes)
        series = {
            name: [Estimate(group.overruled[scheme]) for scheme in schemes]
            for name, group in self.analysis.groups.items()
        }
        return plots.dots(schemes, series, "Items where the group is overruled")

    def annotator_plot(self) -> str:
        people = self.analysis.annotators.values()
        if len(people) > MAX_SHOWN_ROWS:
            return plots.crowd(
                votes=[person.votes for person in people],
                kappas=[person.kappa_with_others.value for person in people],
                flagged=[bool(person.flags) for person in people],
            )
        series = {"with all others": [person.kappa_with_others for person in people]}
        if self.analysis.groups:
            series["with their group"] = [person.kappa_with_group for person in people]
        return plots.dots(list(self.analysis.annotators), series, "κ with colleagues")

    def gap_schemes(self, gap: Gap) -> list[str]:
        return [name for name in gap.schemes if name not in self.analysis.withheld]

    def share_plot(self, by: Breakdown, label: str) -> str:
        axis = "The mean rating" if by.in_means else f"Share of “{label}”"
        values = by.headline.values
        series = {}
        for scheme in (HARD_MAJORITY, self.analysis.share_scheme):
            series[scheme] = [own.schemes[scheme][label] for own in values.values()]
        for group in self.analysis.groups:
            series[f"group {group}"] = [own.groups[group][label] for own in values.values()]
        return plots.dots(list(values), series, axis, percent=not by.in_means)

    def gap_plot(self, by: Breakdown, gap: Gap, label: str) -> str:
        rows = {name: gap.schemes[name] for name in self.gap_schemes(gap)}
        rows |= {f"group {name}": own for name, own in gap.groups.items()}
        rows |= {f"by {name}": own for name, own in gap.annotators.items()}
        gaps = [own[label] for own in rows.values()]
        return plots.dots(
            list(rows),
            {"": gaps},
            " minus ".join(told_apart(gap.values, 19).values()),
            percent=not by.in_means,
        )

    def model_plot(self) -> str:
        rows = self.model_rows
        series = {
            "the model": [Estimate(row.scores["cross_entropy"]) for row in rows],
            "ignoring the text": [Estimate(row.prior["cross_entropy"]) for row in rows],
        }
        return plots.dots([row.title for row in rows], series, "Cross-entropy (lower is better)")

    def anchoring_plot(self, anchoring: Anchoring) -> str:
        people = list(anchoring.annotators)[:MAX_SHOWN_ROWS]
        titles = ["Everyone", *(f"Group {name}" for name in anchoring.groups), *people]
        effects = [
            anchoring.overall,
            *anchoring.groups.values(),
            *(anchoring.annotators[name] for name in people),
        ]
        series = {"": [own.effect for own in effects]}
        return plots.dots(titles, series, "More matches when shown", percent=True)


def kappa_matrix(pairs: Sequence[PairAgreement], analysis: Analysis) -> tuple[list[str], Floats]:
    """Cohen's κ between those who share most items, group by group, and then any model."""
    shared_items: Counter[str] = Counter()
    for pair in pairs:
        shared_items.update(dict.fromkeys(pair.annotators, pair.items))
    chosen = {name for name, _ in shared_items.most_common(MAX_SHOWN_ROWS)}
    rows = [row for row in analysis.votes.team.rows if row.name in chosen]
    rows.sort(key=lambda row: (row.role is not Role.PERSON, row.group or ""))
    names = [row.name for row in rows]
    kappas = np.full((len(names), len(names)), np.nan)
    for pair in pairs:
        if chosen.issuperset(pair.annotators):
            one, other = map(names.index, pair.annotators)
            kappas[one, other] = kappas[other, one] = pair.agreement["cohen_kappa"].value
    return names, kappas
