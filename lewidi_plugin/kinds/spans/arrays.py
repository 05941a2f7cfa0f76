"""`Spans`: all spans of a control's votes, as arrays."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.kinds.composite.votes import CompositeVotes
from lewidi_plugin.kinds.spans.markings import Span


@dataclass(frozen=True, eq=False, repr=False)
class Spans:
    votes: CompositeVotes

    @property
    def labels(self) -> tuple[str, ...]:
        return self.votes.part_labels

    @cached_property
    def of_ruling(self) -> dict[int, tuple[Span, ...]]:
        """By item."""
        ruled = self.votes.ruled
        return {at: ruled[item].spans for at, item in enumerate(self.votes.items) if item in ruled}

    def __len__(self) -> int:
        return len(self.vote)

    @cached_property
    def _table(self) -> Ints:
        code_of = {label: code for code, label in enumerate(self.labels)}
        rows = [
            (vote, start, end, code_of[label])
            for vote, marking in enumerate(self.votes.answers)
            for start, end, label in marking.spans
        ]
        return np.array(rows, dtype=np.int64).reshape(-1, 4).T.copy()

    @property
    def vote(self) -> Ints:
        """This and the next three have an entry for each span of each vote."""
        return np.asarray(self._table[0])

    @property
    def start(self) -> Ints:
        return np.asarray(self._table[1])

    @property
    def end(self) -> Ints:
        return np.asarray(self._table[2])

    @property
    def label(self) -> Ints:
        return np.asarray(self._table[3])

    @cached_property
    def item(self) -> Ints:
        return self.votes.item[self.vote]

    @cached_property
    def text_starts(self) -> Ints:
        """Where each item's text would begin if all stood in one line, a space apart."""
        return np.cumsum([0, *(len(text) + 1 for text in self.votes.text)])
