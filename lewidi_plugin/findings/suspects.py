"""The votes that are most likely to be slips."""

from collections.abc import Sequence
from dataclasses import fields
from functools import cached_property
from typing import ClassVar

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.contested import LISTED_CHARACTERS, item_title
from lewidi_plugin.findings.finding import Finding, NotApplicableError
from lewidi_plugin.stats.aggregation.scheme import FEW_LABELS, SchemeInput, SchemeOptions
from lewidi_plugin.stats.annotators.slips import MIN_SINGLE_VOTES
from lewidi_plugin.study.suspects import Suspect, Suspects, is_for_a_model, suspects_of
from lewidi_plugin.telling.blocks import (
    Block,
    Heading,
    Inline,
    ItemCard,
    Link,
    Paragraph,
    Styled,
    Table,
    note,
    strong,
    with_code,
)
from lewidi_plugin.telling.wording import first_names, short

COLUMNS = [one.name for one in fields(Suspect)]
_IN_THE_REPORT = 5
_IN_THE_TERMINAL = 15


class LikelySlips(Finding[list[Suspect]]):
    key = "suspects"
    setting = "probabilities"
    page = "suspects"
    is_brief = False
    tables: ClassVar = {"suspects": None}
    columns: ClassVar = {"suspects": COLUMNS}
    asked_for_by = "There are too many labels to tell a slip."

    def compute(self) -> list[Suspect] | None:
        votes = self.control.counted
        if not FEW_LABELS.is_met(SchemeInput(votes, SchemeOptions())):
            return None
        is_given = self.is_asked_for or self.control.resources.probabilities is not None
        if is_given and not is_for_a_model(votes):
            raise NotApplicableError(
                f"Probabilities judge a single choice on which {MIN_SINGLE_VOTES} items or more "
                "have only one vote, and not that of a group of one. Leave them out here."
            )
        return self.suspects.found

    @property
    def is_asked_for(self) -> bool:
        return self.control.settings.probabilities is not None

    @cached_property
    def suspects(self) -> Suspects:
        return suspects_of(self.control)

    def summary(self) -> list[Block]:
        found = self.suspects.found
        opening = "No vote looks like a slip."
        if found:
            opening = (
                f"{counted(len(found), 'vote')} could be {'slips' if found[1:] else 'a slip'}."
            )
        return [
            Paragraph(opening, "verdict"),
            note(
                "A view is no slip. A vote is listed where colleagues of the person's "
                "own group, or "
                "for an item's only vote a model, rule its answer out, and the person "
                "does not keep "
                "answering that way. The chances are rough: look before you rule."
            ),
            *(with_code(limit, "note") for limit in self.suspects.limits),
        ]

    def in_brief(self, found: list[Suspect]) -> list[Block]:
        words = self.telling.answer_in_words
        rows = [
            (
                short(one.item, 14),
                short(one.annotator or "", 16),
                short(words(one.label), 16),
                short(words(one.likelier), 16),
                f"{one.chance:.0%}",
            )
            for one in found[:_IN_THE_TERMINAL]
        ]
        table = [Table(("Item", "Annotator", "Gave", "Likelier", "Chance"), rows)] if rows else []
        more = "-o and --json have them all." if len(found) > len(rows) else ""
        return [*self.summary(), *table, Paragraph(more)]

    def in_detail(self, found: list[Suspect]) -> list[Block]:
        if not found:
            return []
        return [Heading("Likely slips"), *self.summary(), *self.cards(slice(_IN_THE_REPORT))]

    def cards(self, rows: slice) -> list[ItemCard]:
        votes, telling = self.analysis.votes, self.telling
        return [
            ItemCard(
                one.item,
                item_title(votes, item),
                telling.text(item, LISTED_CHARACTERS) if votes.text[item] else None,
                (self.told([one]), telling.votes_on(item)),
                Link("Rule on it", "review", {"id": one.item, "queue": "suspects"}, is_action=True),
            )
            for one, item in zip(self.suspects.found[rows], self.suspects.places[rows], strict=True)
        ]

    def told(self, suspects: Sequence[Suspect]) -> Inline:
        words = self.telling.answer_in_words
        return tuple(
            Styled(
                (
                    Styled(one.annotator or "Someone", "name"),
                    " gave ",
                    strong(short(words(one.label), 60)),
                    "; the model expects " if one.judged_by == "model" else "; colleagues gave ",
                    strong(short(words(one.likelier), 60)),
                    f". Chance of a slip: {one.chance:.0%}",
                    self._against_a_ruling(one),
                ),
                "badge",
            )
            for one in suspects
        )

    def _against_a_ruling(self, suspect: Suspect) -> str:
        """A ruling settles the whole item, and so would do more than mend one vote."""
        votes, kind = self.analysis.votes, self.control.kind
        item = self._place_of[suspect.item]
        answer = kind.read(suspect.likelier, votes.text[item])
        groups = [
            one for one in self.analysis.groups if self.analysis.goes_against(one, item, answer)
        ]
        if not groups:
            return ""
        return f". A ruling for that would overrule {first_names(groups)}: have the vote corrected"

    @cached_property
    def _place_of(self) -> dict[str, int]:
        return dict(
            zip((one.item for one in self.suspects.found), self.suspects.places, strict=True)
        )


FINDING = LikelySlips
