"""What follows from a composite kind's measures: its tables and plots, and what a data set and a
task hold."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, ClassVar, TypeVar

import pyarrow as pa

from lewidi_plugin.errors import InputError, counted, listing
from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.composite.analysis import CompositeAnalysis
from lewidi_plugin.kinds.composite.kind import CompositeKind
from lewidi_plugin.kinds.tabulation import CHECK_COLUMN, RULING_COLUMN, Tabulation
from lewidi_plugin.kinds.telling import Offer, Telling
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.telling.blocks import (
    MAX_SHOWN_ROWS,
    Block,
    Dots,
    Inline,
    Line,
    Paragraph,
    Styled,
)
from lewidi_plugin.telling.wording import first_names, interval, number, percent, short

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
        if not in_brief:
            own = self.person_agreement(name)
            cells[self.agreement_heading] = Line(own, number(own))
        if person.checks and not in_brief:
            cells["Near on checks"] = percent(person.checks.closeness)
        return cells

    @property
    def agreement_heading(self) -> str:
        return self.measures[self.plain_measure].title

    def person_agreement(self, name: str) -> Estimate:
        return self.analysis.annotators[name].measured()[self.plain_measure]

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

    def vote_name(self, vote: int) -> str:
        return self._kind.in_words(self.analysis.votes.answers[vote])

    def offers(self, item: int) -> list[Offer]:
        """Each person's answer, the merged one, and none where that is an answer."""
        votes, kind, scheme = self.analysis.votes, self._kind, self.analysis.share_scheme
        offers: list[Offer] = []
        for answer, people in self._voters(item, votes.answers.__getitem__).items():
            name = people[0] if people[0] in votes.annotators else f"answer {len(offers) + 1}"
            offers.append(Offer(name, f"As {first_names(people, 2)}", kind.written(answer)))
        if (merged := self.analysis.item(item)["hard"][scheme]) is not None:
            written = kind.written(kind.read(merged, votes.text[item]))
            offers.append(
                Offer(
                    "merged",
                    ("Merged", Styled(short(self.answer_in_words(written), 60), "note")),
                    written,
                )
            )
        return offers + ([Offer("none", "None", [])] if kind.has_regions else [])

    def answer_named(self, named: Sequence[str], item: int) -> Any:
        votes, own = self.analysis.votes, self.analysis.votes.places_on(item)
        answers = {str(votes.voter(vote)): self._kind.written(votes.answers[vote]) for vote in own}
        answers |= {offer.name: offer.answer for offer in self.offers(item)}
        name = votes.team.known_names.get(named[0], named[0]) if len(named) == 1 else ""
        if name not in answers:
            raise InputError(
                f"Give --label one of {listing(answers)}, and not {listing(named)}. An answer of "
                "your own takes a row in the file of rulings, or an adjudicator."
            )
        return answers[name]

    def answer_in_words(self, written: Any) -> str:
        return self._kind.in_words(self._kind.read(written, ""))

    @property
    def _kind(self) -> CompositeKind:
        return self.analysis.votes.of_kind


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
