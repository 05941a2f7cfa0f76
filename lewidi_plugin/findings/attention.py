"""Who agrees less than their colleagues do, and who has begun to."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import ClassVar

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.aptitude import AptitudeTest
from lewidi_plugin.findings.finding import Finding
from lewidi_plugin.stats.annotators.attention import Attention, attention, order_in_time
from lewidi_plugin.stats.annotators.checks import Outcome
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.telling.blocks import Block
from lewidi_plugin.telling.wording import first_names, quoted

People = Mapping[str, Attention]

_BY_OUTCOME = {
    Outcome.PASSED: "They passed the check items, so it may well be a view of their own.",
    Outcome.FAILED: "They also failed the check items.",
    Outcome.UNDECIDED: "Votes cannot tell carelessness from a view; more check items would.",
}
_UNKNOWN = "Votes cannot tell carelessness from a view; check items (--checks) would."


class WhoAgreesLess(Finding[People]):
    key = "attention"
    question = EachAnnotator.question
    page = None
    is_routine = True
    tables: ClassVar = {"attention": "annotator"}
    asked_for_by = "It needs someone who shares 50 items with colleagues of their group."

    def compute(self) -> People | None:
        votes = self.control.counted
        if len(votes.annotators) < 3:
            return None
        found = attention(votes, self.control.kind.accord(votes), self._order[0])
        return {
            name: replace(own, agrees_less=False)
            if own.agrees_less and self.analysis.has_an_ally(name)
            else own
            for name, own in found.items()
        } or None

    def answer(self, people: People) -> list[str]:
        return [claim for claim in (self._agrees_less(people), self._drift(people)) if claim]

    def in_brief(self, people: People) -> list[Block]:
        """Where all who are named have a flag, that says it already."""
        named = (name for name, own in people.items() if own.agrees_less or own.drift)
        is_said = all(self.analysis.annotators[name].flags for name in named)
        return [] if is_said else super().in_brief(people)

    def about(self, name: str) -> list[str]:
        """The same of one person."""
        people = self.result or {}
        return self.answer({name: people[name]}) if name in people else []

    def _agrees_less(self, people: People) -> Claim | None:
        names = [name for name, own in people.items() if own.agrees_less]
        if not names:
            return None
        names.sort(key=lambda name: people[name].agreement)
        colleagues = "their group's other members" if self.analysis.groups else "colleagues"
        share = max(people[names[0]].agreement, 0)
        opening = f"{quoted(names[0])} agrees with {colleagues} {share:.0%} as well as"
        if names[1:]:
            opening = f"{first_names(names)} agree with {colleagues} less than"
        sentence = f"{opening} those do with each other. {self._cause(names)}"
        return Claim(sentence, "agrees_less", names)

    def _drift(self, people: People) -> Claim | None:
        declines = {name: own.drift for name, own in people.items() if own.drift}
        if not declines:
            return None
        names = sorted(declines, key=lambda name: declines[name].later)
        worst, whose = declines[names[0]], f", most of all {quoted(names[0])}" if names[1:] else ""
        part = f"last {1 - worst.after:.0%} of their {'votes' if self._order[1] else 'items by id'}"
        sentence = (
            f"{first_names(names)} {'have' if names[1:] else 'has'} drifted from colleagues"
            f"{whose}: in the {part}, they agree with them "
            f"{max(worst.later / worst.earlier, 0):.0%} "
            "as well as before. Ask what changed."
        )
        return Claim(sentence, "drift", names)

    def _cause(self, names: list[str]) -> str:
        if (tested := self.control.finding(AptitudeTest).result) is None:
            return _UNKNOWN
        outcome, *others = {tested.annotators[name].outcome for name in names}
        return "The check items tell more of each." if others else _BY_OUTCOME[outcome]

    @cached_property
    def _order(self) -> tuple[Floats, bool]:
        return order_in_time(self.control.counted)


FINDING = WhoAgreesLess
