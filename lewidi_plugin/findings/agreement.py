"""How far people agree, and so whether the labels can be trusted."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.stats.cautions import DOMINANT_LABEL, LOOKS_ORDINAL, MIN_SHARED_ITEMS
from lewidi_plugin.stats.claims import Claim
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

_TOO_EARLY = "Too early to tell"


class Need(Enum):
    """What stands in the way of trusting the labels."""

    NOTHING = auto()
    SCALE = auto()
    VOTES = auto()
    GUIDELINES = auto()


@dataclass(frozen=True)
class Verdict:
    #: In a few words, and in full.
    headline: str
    sentence: str
    needs: Need = Need.NOTHING


class Trust(RoutineFinding):
    question = "Can these labels be trusted?"

    def answer(self, analysis: Analysis) -> list[str]:
        alpha, verdict = self.control.alpha, self.verdict
        if alpha.value is None or verdict.needs is Need.SCALE:
            return [verdict.sentence]
        if self.control.alpha_is_estimated:
            return [verdict.sentence, f"The usual bar for α is {RELIABLE_ALPHA}."]
        bounds = "" if alpha.low is None else f" ({number(alpha.low)} to {number(alpha.high)})"
        return [
            verdict.sentence,
            f"{self.telling.plain_agreement()} Krippendorff's α{self.telling.alpha_unit} is "
            f"{number(alpha)}{bounds}, where {RELIABLE_ALPHA} is the usual bar.",
            *self.telling.differences(),
        ]

    def in_brief(self, analysis: Analysis) -> list[Block]:
        """Where there is no verdict, a warning says why."""
        is_claim = isinstance(self.verdict.sentence, Claim)
        has_verdict = is_claim or analysis.votes.shared_items >= MIN_SHARED_ITEMS
        verdict = [f"Trust: {self.verdict.sentence}"] if has_verdict else []
        sentences = [*self.telling.differences(), *verdict]
        return [*self.telling.agreement_in_brief(), *map(Paragraph, sentences)]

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

    @cached_property
    def verdict(self) -> Verdict:
        """It goes by the ends of α's interval, and not by α."""
        alpha, shared, one = self.control.alpha, self.analysis.votes.shared_items, self.telling.noun
        if hint := self._warning(LOOKS_ORDINAL):
            sentence = (
                f"There is no telling until the scale is known. α is {number(alpha)} as it is."
            )
            return Verdict("Name the scale first", f"{sentence} {hint}", Need.SCALE)
        if alpha.value is None:
            return Verdict(_TOO_EARLY, f"There is no telling yet, as {alpha.why}.", Need.VOTES)
        if shared < MIN_SHARED_ITEMS or alpha.low is None or alpha.high is None:
            sentence = (
                f"It is too early to tell from {counted(shared, 'item')} with two or more votes."
            )
            return Verdict(_TOO_EARLY, sentence, Need.VOTES)
        low = min(alpha.low, self._most_that_shows())
        if low >= RELIABLE_ALPHA:
            sentence = f"Yes: people agree enough for one {one} to stand for an item."
            return Verdict("Yes", Claim(sentence, "reliable"))
        if low >= TENTATIVE_ALPHA:
            sentence = "For tentative conclusions, yes. Keep the soft labels beside the hard ones."
            return Verdict("With care", Claim(sentence, "tentative"))
        is_slight = alpha.value < SLIGHT_ALPHA and not self._has_a_coherent_group()
        if is_slight and alpha.high < COHERENT_GROUP_ALPHA:
            sentence = "Not yet: people agree little more than chance would have them."
            if self._warning(DOMINANT_LABEL):
                sentence = (
                    "Not yet: people agree on the usual label, but not on which items are rare."
                )
            return Verdict("Not yet", Claim(sentence, "near_chance"), Need.GUIDELINES)
        if (
            alpha.high < RELIABLE_ALPHA
            and not is_slight
            and (low > 0 or alpha.value < SLIGHT_ALPHA)
        ):
            sentence = (
                f"As soft labels, yes. People differ often, and a single {one} would hide that."
            )
            return Verdict("In part", Claim(sentence, "soft_labels_only"))
        sentence = (
            f"It is too early to tell whether one {one} can stand for an item: α could be anywhere "
            f"from {number(low)} to {number(alpha.high)}."
        )
        return Verdict(_TOO_EARLY, sentence, Need.VOTES)

    def _most_that_shows(self) -> float:
        """Resampling cannot show a disagreement that has not yet happened. One that happens on 3.7
        items in n is missed in one team of forty."""
        votes, by_chance = self.analysis.votes, 0.5
        if votes.are_labels:
            by_chance = 1 - float(((votes.counts.sum(axis=0) / len(votes)) ** 2).sum())
        pairs_touched = 2 / votes.sizes[votes.sizes > 1].mean()
        return float(1 - 3.7 * pairs_touched / votes.shared_items / by_chance)

    def _has_a_coherent_group(self) -> bool:
        within = (own.agreement["krippendorff_alpha"] for own in self.analysis.groups.values())
        return any((own.low or 0) >= COHERENT_GROUP_ALPHA for own in within)

    def _warning(self, kind: str) -> str | None:
        return next((one.message for one in self.analysis.warnings if one.kind == kind), None)


def measures_table(telling: Telling[Analysis]) -> Table:
    rows = [
        (with_note(term.title, term.meaning), interval(telling.analysis.agreement[key]))
        for key, term in telling.measures.items()
    ]
    return Table(("Measure", "Value"), rows)


FINDING = Trust
