"""What each annotator gave, and how far they agree with their colleagues."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from functools import cached_property

import numpy as np

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.data.names import natural_order
from lewidi_plugin.errors import counted
from lewidi_plugin.findings.finding import RoutineFinding
from lewidi_plugin.kinds.analysis import Analysis
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.annotators.carelessness import Checks
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate
from lewidi_plugin.stats.claims import Claim
from lewidi_plugin.telling.blocks import (
    MAX_BRIEF_ROWS,
    MAX_SHOWN_ROWS,
    Block,
    Figures,
    Folded,
    Heading,
    Inline,
    Link,
    Paragraph,
    Styled,
    Table,
    note,
    strong,
    with_note,
)
from lewidi_plugin.telling.wording import first_names, moment, number, quoted, short

MAX_REPORTED_ANNOTATORS = 1_000


class EachAnnotator(RoutineFinding):
    # The page of annotators lists them a part at a time.
    page = None
    question = "Whose work needs a look?"

    def answer(self, analysis: Analysis) -> list[str]:
        return [*filter(None, [self.careless]), *self._leanings]

    @property
    def careless(self) -> Claim | None:
        if not (flagged := self._flagged):
            return None
        evidence = (
            "" if flagged[1:] else f": {self.analysis.annotators[flagged[0]].flags[0].evidence}"
        )
        sentence = f"The work of {first_names(flagged)} shows signs of carelessness{evidence}."
        return Claim(sentence, "careless", flagged)

    @cached_property
    def alpha_of_the_others(self) -> Estimate:
        """Without the votes of those who are flagged."""
        votes = self.analysis.votes
        others = votes.where(
            ~np.isin(votes.annotator, [*map(votes.annotators.index, self._flagged)])
        )
        return SharedItems(others, Bootstrap(others)).agreement()["krippendorff_alpha"]

    @cached_property
    def _flagged(self) -> list[str]:
        """The most active first."""
        people = self.analysis.annotators
        return sorted(
            (one for one in people if people[one].flags), key=lambda one: -people[one].votes
        )

    @cached_property
    def _leanings(self) -> list[str]:
        return self.telling.leanings()

    def in_brief(self, analysis: Analysis) -> list[Block]:
        people, leanings = analysis.annotators, list(map(Paragraph, self._leanings))
        if len(people) > MAX_BRIEF_ROWS:
            return [names_line(people), *leanings]
        rows = {
            name: {
                "Group": short(person.group or "", 12),
                "Votes": f"{person.votes:,}",
                **self.telling.person_cells(name, in_brief=True),
                "Secs": f"{person.time.median_seconds:.1f}" if person.time else "",
                "Checks": _checks_in_brief(person.checks),
            }
            for name, person in people.items()
        }
        return [Table.of("Annotator", rows.items()), *leanings] if rows else []

    def in_detail(self, analysis: Analysis) -> list[Block]:
        if not analysis.annotators:
            return []
        blocks: list[Block] = [
            Heading("Each annotator"),
            note(self.telling.about_people),
            self.plot(),
        ]
        blocks.append(self.table(self.in_order[:MAX_SHOWN_ROWS]))
        if others := self.in_order[MAX_SHOWN_ROWS:MAX_REPORTED_ANNOTATORS]:
            rest = "; the JSON has all" if len(self.in_order) > MAX_REPORTED_ANNOTATORS else ""
            blocks.append(
                Folded(
                    counted(len(others), "more annotator") + rest, [self.table(others).undrawn()]
                )
            )
        return blocks

    @cached_property
    def in_order(self) -> list[str]:
        """In a crowd, the flagged come first, and then the most active."""
        people = self.analysis.annotators
        if len(people) <= MAX_SHOWN_ROWS:
            return list(people)
        return sorted(people, key=lambda name: (not people[name].flags, -people[name].votes))

    def plot(self) -> Block:
        return self.telling.people_plot("Each annotator's agreement with colleagues")

    def table(
        self,
        names: Sequence[str],
        last_votes: Mapping[str, datetime] | None = None,
        remarks: Mapping[str, str] | None = None,
    ) -> Table:
        """`remarks` has what other findings say of some people."""

        def row(name: str) -> tuple[Inline, dict[str, Inline]]:
            person, checks = self.analysis.annotators[name], self.analysis.annotators[name].checks
            flags = ((strong("Flag:"), f" {flag.evidence}. ") for flag in person.flags)
            notes = self.telling.person_notes(name)
            return with_note(Link(name, "annotator", {"name": name}), person.group), {
                "Votes": f"{person.votes:,}",
                **self.telling.person_cells(name, in_brief=False),
                "Seconds a vote": number(person.time.median_seconds, 1) if person.time else "",
                "Last vote": moment(last_votes.get(name)) if last_votes else "",
                "Checks right": checks.tally if checks else "",
                "Flags and notes": (
                    *flags,
                    (remarks or {}).get(name, ""),
                    *(Styled(one, "note") for one in notes),
                ),
            }

        return Table.of("Annotator", map(row, names), wordy=["Flags and notes"])

    def one(self, name: str, last_vote: datetime | None, alone: int) -> list[Block]:
        """For their own page. On so many items they stand `alone`."""
        person, telling = self.analysis.annotators[name], self.telling
        on_votes: Inline = (
            Link("votes", "items", {"annotator": name}),
            f", in the group {quoted(person.group)}" if person.group else "",
            f". The last: {moment(last_vote)}" if last_vote else "",
        )
        figures = [(f"{person.votes:,}", on_votes), *telling.person_figures(name)]
        if time := person.time:
            relative = f", {number(time.relative, 1)} times as long as colleagues take"
            meaning = f"for a typical vote{relative if time.relative else ''}"
            figures.append((f"{time.median_seconds:.1f} s", meaning))
        if checks := person.checks:
            more = f", and {checks.questioned} more in question" if checks.questioned else ""
            figures.append((f"{checks.correct} of {checks.items}", f"check items right{more}"))
        where: Inline = f"There is no item on which {telling.standing_alone}."
        if alone:
            items = Link(counted(alone, "item"), "items", {"annotator": name, "alone": "1"})
            where = ("On ", items, f", {telling.standing_alone}.")
        if not (self.analysis.votes.sizes[self._items_of(name)] > 1).any():
            where = "Nobody else has voted on their items, so there is nothing to compare yet."
        no_fault = (
            strong("To differ is not to be wrong."),
            " Someone may see what the others miss, or read the guidelines in another way. Ask "
            "them before you conclude anything.",
        )
        return [
            Paragraph(no_fault),
            Figures(figures),
            *(Paragraph((strong("Flag:"), f" {flag.evidence}."), "alert") for flag in person.flags),
            *telling.person_in_detail(name),
            Heading("Where they stand alone"),
            Paragraph(where),
        ]

    def _items_of(self, name: str) -> Ints:
        votes = self.analysis.votes
        return np.compress(votes.annotator == votes.annotators.index(name), votes.item)


def _checks_in_brief(checks: Checks | None) -> str:
    if checks is None:
        return ""
    return f"{checks.correct}/{checks.items}" + (
        f" +{checks.questioned}?" if checks.questioned else ""
    )


def names_line(names: Iterable[str]) -> Paragraph:
    return Paragraph(f"Annotators: {', '.join(natural_order(names)) or 'none'}", max_lines=5)


FINDING = EachAnnotator
