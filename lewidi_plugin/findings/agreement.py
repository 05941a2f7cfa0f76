"""How far people agree, and so whether the labels can be trusted."""

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.cautions import MIN_SHARED_ITEMS
from lewidi_plugin.telling.blocks import (
    Block,
    Dots,
    Heading,
    Paragraph,
    Table,
    beside,
    note,
    with_note,
)
from lewidi_plugin.telling.wording import interval, number

#: Krippendorff's (2004) bars for reliable data, and for tentative conclusions.
RELIABLE_ALPHA = 0.8
TENTATIVE_ALPHA = 0.667
#: Below this, agreement is hardly better than guessing (Landis and Koch, 1977, call it slight).
SLIGHT_ALPHA = 0.2
#: A group that agrees this well within has a view of its own, however low alpha is overall.
COHERENT_GROUP_ALPHA = 0.4


class Trust(RoutineFinding):
    question = "Can these labels be trusted?"

    def answer(self, analysis: Analysis) -> list[str]:
        alpha = self.control.alpha
        if alpha.value is None:
            return [f"There is no telling yet, as {alpha.why}."]
        if self.control.alpha_is_estimated:
            return [self._verdict(alpha), f"The usual bar for α is {RELIABLE_ALPHA}."]
        bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
        return [
            self._verdict(alpha),
            f"{self.telling.plain_agreement()} Krippendorff's α{self.telling.alpha_unit} is "
            f"{number(alpha)}{bounds}, where {RELIABLE_ALPHA} is the usual bar.",
            *self.telling.differences(),
        ]

    def in_brief(self, analysis: Analysis) -> list[Block]:
        return [*self.telling.agreement_in_brief(), *map(Paragraph, self.telling.differences())]

    def in_detail(self, analysis: Analysis) -> list[Block]:
        measures = self.telling.measures
        blocks: list[Block] = []
        if analysis.agreement[self.telling.plain_measure].value is not None:
            plot = Dots(
                "The measures of the table, with their intervals",
                [term.title for term in measures.values()],
                {"": [analysis.agreement[key] for key in measures]},
                "Agreement, with its 95% interval",
            )
            blocks = [Heading("Agreement"), beside(plot, measures_table(self.telling))]
        if blocks and self.control.estimated:
            as_cast = (
                "These figures are of the votes as they were cast. A plan chose where those went"
            )
            blocks.insert(1, note(f"{as_cast}, so quote the estimates."))
        return blocks + self.telling.agreement_in_detail()

    def _verdict(self, alpha: Estimate) -> str:
        shared, one = self.analysis.votes.shared_items, self.telling.noun
        if shared < MIN_SHARED_ITEMS:
            return f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
        if (alpha.value or 0) >= RELIABLE_ALPHA:
            return f"Yes: people agree enough for one {one} to stand for an item."
        if (alpha.value or 0) >= TENTATIVE_ALPHA:
            return "For tentative conclusions, yes. Keep the soft labels beside the hard ones."
        if not is_near_guessing(self.analysis, alpha):
            return (
                f"As soft labels, yes. People differ too much for one {one} to stand for an item."
            )
        if alpha.low is not None and alpha.low > 0:
            return "Not yet: people agree barely more than by guessing. Check the guidelines first."
        return "No: people agree no more than chance would have them."


def measures_table(telling: Telling[Analysis]) -> Table:
    rows = [
        (with_note(term.title, term.meaning), interval(telling.analysis.agreement[key]))
        for key, term in telling.measures.items()
    ]
    return Table(("Measure", "Value"), rows)


def is_near_guessing(analysis: Analysis, alpha: Estimate) -> bool:
    within_groups = [group.agreement["krippendorff_alpha"] for group in analysis.groups.values()]
    if any((own.low or 0) >= COHERENT_GROUP_ALPHA for own in within_groups):
        return False
    return (alpha.value or 0) < SLIGHT_ALPHA or (alpha.low or 0) <= 0


FINDING = Trust
