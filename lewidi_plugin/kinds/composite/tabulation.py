"""What a data set and a task hold of composite answers."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import pyarrow as pa

from lewidi_plugin.kinds import kind_named
from lewidi_plugin.kinds.composite.telling import CompositeT
from lewidi_plugin.kinds.tabulation import CHECK_COLUMN, RULING_COLUMN, Tabulation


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
