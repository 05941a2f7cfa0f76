"""What follows from a composite kind's measures: its tables and plots, and what a data set and a
task hold."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, TypeVar

import pyarrow as pa

from lewidi_plugin.errors import counted
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.composite.analysis import CompositeAnalysis
from lewidi_plugin.kinds.tabulation import CHECK_COLUMN, RULING_COLUMN, Tabulation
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


class CompositeTabulation(Tabulation[CompositeT], ABC):
    #: Of an answer, as the kind writes it.
    answer_type: ClassVar[pa.DataType]

    @abstractmethod
    def result_columns(self) -> dict[str, pa.Array]:
        """A data set's soft and hard answers."""

    def votes_array(self) -> pa.Array:
        return self._array(self.analysis.votes.answers)

    def dataset_columns(self) -> dict[str, pa.Array]:
        votes, columns = self.analysis.votes, self.result_columns()
        if votes.right:
            columns[CHECK_COLUMN] = self._array(map(votes.right.get, votes.items))
        if votes.rulings:
            columns[RULING_COLUMN] = self._array(map(votes.ruled.get, votes.items))
        return columns

    def ballots(self, item: int) -> str:
        votes, own = self.analysis.votes, self.analysis.votes.on_item(item)
        people = [votes.voter(vote) or "" for vote in range(own.start, own.stop)]
        ballots = sorted(zip(people, map(self._as_ballot, votes.answers[own]), strict=True))
        ruling = self.analysis.ruling(item)
        return json.dumps([ballots, ruling and (ruling[self.analysis.answer_key], ruling["stale"])])

    @classmethod
    def task_columns(cls, result: Mapping[str, Any]) -> dict[str, str | float]:
        return {cls.task_column_names[0]: cls.in_words(result)}

    def _as_ballot(self, answer: Any) -> Any:
        return kind_named(self.analysis.votes.kind).written(answer)

    def _array(self, answers: Iterable[Any]) -> pa.Array:
        written = kind_named(self.analysis.votes.kind).written
        return pa.array(
            [None if one is None else written(one) for one in answers], self.answer_type
        )
