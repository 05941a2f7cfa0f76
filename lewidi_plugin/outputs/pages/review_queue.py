"""The items that are to be settled, the most pressing first.

It lays the rulings that have come since over a study, and so never waits for new figures.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lewidi_plugin.data.arrays import Ints, Mask
from lewidi_plugin.data.rulings import KeptRuling, in_force
from lewidi_plugin.findings.rulings import ruled_against
from lewidi_plugin.kinds.kept_rulings import votes_digest
from lewidi_plugin.outputs.pages.item_index import ItemIndex
from lewidi_plugin.study.books import Book
from lewidi_plugin.study.control import ControlStudy


@dataclass(frozen=True)
class Progress:
    is_open: Mask
    is_ruled: Mask
    #: By group, the items on which the ruling goes against it.
    against: dict[str, Mask]
    #: By item whose ruling the study does not know: the one that holds now, if any.
    newer: dict[int, KeptRuling | None]


class ReviewQueue:
    def __init__(self, control: ControlStudy, index: ItemIndex, book: Book | None) -> None:
        self._control, self._index, self._book = control, index, book
        self._votes = control.analysis.votes
        self._counted = in_force(control.answers.rulings, control.name)
        self._progress: tuple[int, Progress] | None = None
        #: By entry's number: whether it is stale, and the groups that it goes against.
        self._judged: dict[int, tuple[KeptRuling, bool, list[str]]] = {}

    @property
    def progress(self) -> Progress:
        """As of the book's last `refresh`."""
        version = self._book.version if self._book else 0
        if self._progress is None or self._progress[0] != version:
            self._progress = version, self._with_newer_rulings()
        return self._progress[1]

    def following(self, item: int | None) -> int | None:
        """The next open one after it, or the first."""
        order = self._index.most_pressing_first
        later = order if item is None else order[self._turn_of[item] + 1 :]
        is_open = self.progress.is_open[later]
        return int(later[is_open.argmax()]) if is_open.any() else None

    def following_among(self, order: Ints, item: int | None) -> tuple[int | None, int]:
        """The next of these items that has no ruling, and how many have none."""
        is_open = ~self.progress.is_ruled[order]
        passed = np.flatnonzero(order == item)
        start = passed[0] + 1 if len(passed) else 0
        later = order[start:][is_open[start:]]
        return int(later[0]) if len(later) else None, int(is_open.sum())

    @cached_property
    def _turn_of(self) -> Ints:
        return np.argsort(self._index.most_pressing_first)

    @cached_property
    def _as_counted(self) -> Progress:
        analysis = self._control.analysis
        against = {name: ruled_against(analysis, name) for name in analysis.groups}
        return Progress(self._votes.is_unsettled, self._votes.is_ruled, against, {})

    def _with_newer_rulings(self) -> Progress:
        counted, votes = self._as_counted, self._votes
        against = {name: own.copy() for name, own in counted.against.items()}
        now = Progress(counted.is_open.copy(), counted.is_ruled.copy(), against, {})
        for number, entry in self._book.holding(self._control.name) if self._book else ():
            ruling = None if entry.answer is None else entry
            if _is_same(ruling, self._counted.get(entry.item)) or entry.item not in self._index:
                continue
            item = self._index.find(entry.item)
            is_open, groups = self._judge(number, entry, item)
            now.is_open[item], now.is_ruled[item] = is_open and votes.closed[item], bool(ruling)
            now.newer[item] = ruling
            for name, own in against.items():
                own[item] = name in groups
        return now

    def _judge(self, number: int, entry: KeptRuling, item: int) -> tuple[bool, list[str]]:
        if entry.answer is None:
            return not self._votes.is_unanimous[item], []
        if number not in self._judged or self._judged[number][0] != entry:
            analysis = self._control.analysis
            answer = self._control.kind.read(entry.answer, self._votes.text[item])
            groups = [one for one in analysis.groups if analysis.goes_against(one, item, answer)]
            is_stale = entry.votes not in ("", votes_digest(self._votes, item))
            self._judged[number] = entry, is_stale, groups
        return self._judged[number][1:]


def _is_same(entry: KeptRuling | None, counted: KeptRuling | None) -> bool:
    """The study has a typed label in the votes' spelling. Our own entries differ in their time."""
    if entry is None or counted is None:
        return entry is counted
    is_typed = not entry.at and not counted.at
    return entry == counted or is_typed
