"""The aptitude test: who has passed the check items, and which of those are in question."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lewidi_plugin.errors import counted
from lewidi_plugin.findings.annotators import EachAnnotator
from lewidi_plugin.findings.finding import Finding, NotApplicableError, Records
from lewidi_plugin.stats.annotators.checks import Aptitude, Outcome, aptitude
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Block,
    Bullets,
    Heading,
    Link,
    Paragraph,
    Table,
    note,
)
from lewidi_plugin.telling.wording import first_names, quoted

_MAX_LISTED = 200


@dataclass(frozen=True)
class Questioned:
    item: str
    #: None for a team without groups.
    group: str | None


@dataclass(frozen=True)
class Test:
    pass_mark: float
    annotators: dict[str, Aptitude]
    questioned: list[Questioned]


class AptitudeTest(Finding[Test]):
    key = "aptitude"
    setting = "pass_mark"
    question = EachAnnotator.question
    page = "annotators"
    tables: ClassVar = {"aptitude": "annotator"}
    asked_for_by = "Say where the right answers of the check items are with --checks."

    def compute(self) -> Test | None:
        votes, settings = self.analysis.votes, self.control.settings
        if not votes.has_checks or not votes.annotators:
            if "pass_mark" in settings.model_fields_set:
                raise NotApplicableError("It needs check items. Name their field with --checks.")
            return None
        marked = np.flatnonzero(self.analysis.check_results.is_questioned)
        groups = votes.team.group_codes[votes.annotator[marked]]
        names = votes.team.groups or (None,)
        questioned = dict.fromkeys(zip(votes.item[marked].tolist(), groups.tolist(), strict=True))
        return Test(
            settings.pass_mark,
            {
                name: aptitude(person.checks, settings.pass_mark)
                for name, person in self.analysis.annotators.items()
            },
            [Questioned(votes.items[item], names[group]) for item, group in questioned],
        )

    def answer(self, test: Test) -> list[str]:
        sentence = f"Check items: {'; '.join(_outcomes(test))}."
        if items := len({one.item for one in test.questioned}):
            groups = [name for name in dict.fromkeys(one.group for one in test.questioned) if name]
            sentence += (
                f" {counted(items, 'right answer')} {'is' if items == 1 else 'are'} in "
                "question, as "
                "all of "
                f"{first_names(groups).replace(' and ', ' or ') if groups else 'the voters'} "
                "differ there. That does not count against them."
            )
        return [sentence]

    def records(self, test: Test, table: str, scheme: str | None) -> Records:
        return test.annotators

    def in_detail(self, test: Test) -> list[Block]:
        in_order = sorted(test.annotators.items(), key=lambda one: one[1].outcome != Outcome.FAILED)
        rows = [
            (
                Link(name, "annotator", {"name": name}),
                f"Needs at least {own.needs:,} more" if own.needs else own.outcome.capitalize(),
                f"{own.correct:,} of {own.items:,}",
                f"{own.questioned:,}" if own.questioned else "",
            )
            for name, own in in_order[:_MAX_LISTED]
        ]
        blocks: list[Block] = [
            Heading("The aptitude test"),
            note(
                "Someone passes once their check items show that they get over "
                f"{test.pass_mark:.0%} "
                "right, and fails once they show the opposite. Nobody is dropped for it."
            ),
            Table(("Annotator", "Outcome", "Right", "In question"), rows),
        ]
        if not test.questioned:
            return blocks
        items = [
            (
                Link(f"Item {one.item}", "item", {"id": one.item}),
                f", by {quoted(one.group)}" if one.group else "",
            )
            for one in test.questioned[:MAX_SHOWN_ROWS]
        ]
        more = len(test.questioned) - len(items)
        return [
            *blocks,
            Paragraph("A whole group differs on these. Ask them whether your answer is right."),
            Bullets([*items, *[f"{more:,} more, in the JSON"] * bool(more)]),
        ]


def _outcomes(test: Test) -> Iterator[str]:
    for outcome in Outcome:
        people = {name: own for name, own in test.annotators.items() if own.outcome is outcome}
        if people and outcome is Outcome.UNDECIDED:
            fewest = min(own.needs for own in people.values())
            verb = "needs" if len(people) == 1 else "need"
            yield f"{first_names(list(people))} {verb} at least {fewest:,} more"
        elif people:
            yield f"{first_names(list(people))} {outcome}"


FINDING = AptitudeTest
