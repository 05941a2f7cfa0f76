"""The tables and plots that follow from a composite kind's measures."""

from abc import ABC
from collections import Counter
from functools import cached_property
from itertools import islice
from typing import TypeVar

from lewidi_plugin.errors import counted
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.composite.analysis import CompositeAnalysis
from lewidi_plugin.kinds.telling import Telling
from lewidi_plugin.telling.blocks import MAX_SHOWN_ROWS, Block, Dots, Inline, Paragraph
from lewidi_plugin.telling.wording import interval, number, percent

CompositeT = TypeVar("CompositeT", bound=CompositeAnalysis)


class CompositeTelling(Telling[CompositeT], ABC):
    @cached_property
    def labels(self) -> list[str]:
        votes = self.analysis.votes
        labels_in = kind_named(votes.kind).labels_in
        uses = Counter(label for answer in votes.answers for label in labels_in(answer))
        return sorted(votes.part_labels, key=lambda label: -uses[label])[:MAX_SHOWN_ROWS]

    def agreement_in_brief(self) -> list[Block]:
        agreement = self.analysis.agreement
        figures = (
            f"{term.title} {interval(agreement[key])}" for key, term in self.measures.items()
        )
        return [Paragraph(", ".join(figures))]

    def agreement_in_detail(self) -> list[Block]:
        return []

    def person_cells(self, name: str, in_brief: bool) -> dict[str, Inline]:
        person, written = self.analysis.annotators[name], number if in_brief else interval
        cells: dict[str, Inline] = {
            self.measures[key].title: written(own) for key, own in person.measured().items()
        }
        if person.checks and not in_brief:
            cells["Near on checks"] = percent(person.checks.closeness)
        return cells

    def people_plot(self, description: str) -> Block:
        people = dict(islice(self.analysis.annotators.items(), MAX_SHOWN_ROWS))
        series = {
            self.measures[key].title: [person.measured()[key] for person in people.values()]
            for key in next(iter(people.values())).measured()
        }
        return Dots(description, list(people), series, "Agreement with colleagues")

    def person_figures(self, name: str) -> list[tuple[str, Inline]]:
        person, overall = self.analysis.annotators[name], self.analysis.agreement
        found: list[tuple[str, Inline]] = [
            (
                number(own),
                f"{self.measures[key].title} with colleagues, against {number(overall[key])} "
                f"overall. {self.measures[key].meaning}",
            )
            for key, own in person.measured().items()
        ]
        if person.checks:
            found.append((percent(person.checks.closeness), "as near as can be, on check items"))
        return found

    def person_in_detail(self, name: str) -> list[Block]:
        return []

    def group_cells(self, name: str) -> dict[str, Inline]:
        agreement = self.analysis.groups[name].agreement
        keys = self.analysis.group_pairs[0].agreement if self.analysis.group_pairs else ()
        return {self.measures[key].title: interval(agreement[key]) for key in keys}

    def between_groups(self, pair: int) -> tuple[str, str]:
        own = self.analysis.group_pairs[pair]
        figures = ", ".join(
            f"{self.measures[key].title} {interval(one)}" for key, one in own.agreement.items()
        )
        return figures, f"share {counted(own.items, 'item')}. Between them: {figures}."
