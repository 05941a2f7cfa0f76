"""Cuts each text at the edges of all its spans. Every vote gives such a stretch one label.

Working on stretches, each weighted by its tokens, gives what working on tokens would, in a fraction
of the time and the memory.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.data.labels import LabelSet
from lewidi_plugin.data.rulings import Rulings
from lewidi_plugin.data.votes import Decisions, Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.words import token_offsets

#: The label code of what is in no span. The control's labels follow it.
NO_SPAN = 0
#: Over all items: their stretches × their votes, or × the labels.
MAX_CELLS = 20_000_000

_NO_SPAN_NAME = ""


@dataclass(frozen=True, eq=False)
class Stretches:
    """Sorted by item and place. Together they hold every token."""

    item: Ints
    #: Offsets in the item's text, and the number of tokens.
    start: Ints
    end: Ints
    tokens: Ints
    #: With the stretches as the items: a row for each of them and each vote on its text.
    votes: Votes
    #: For each of those rows: which vote it is from, the row of the same vote on the stretch
    #: before or -1, and whether a span of the vote begins here.
    vote: Ints
    previous: Ints
    begins: Mask

    @classmethod
    def of(cls, spans: Spans) -> Self:
        texts = spans.votes
        offsets = [token_offsets(text) for text in texts.text]
        first_token = np.cumsum([0, *map(len, offsets)])
        token_item = np.repeat(np.arange(len(offsets)), np.diff(first_token))
        in_item = np.concatenate([np.zeros((0, 2), dtype=np.int64), *offsets])
        in_line = in_item + spans.text_starts[token_item, None]

        def tokens_of(item: Ints, start: Ints, end: Ints) -> tuple[Ints, Ints]:
            """The first that each span touches, and the one after the last."""
            line = spans.text_starts[item]
            first = np.searchsorted(in_line[:, 1], line + start, side="right")
            return first, np.searchsorted(in_line[:, 0], line + end, side="left")

        ruled_item, ruled_start, ruled_end, ruled_label = _ruled_spans(spans)
        voted = tokens_of(spans.item, spans.start, spans.end)
        ruled = tokens_of(ruled_item, ruled_start, ruled_end)
        edges = np.unique(np.concatenate([first_token, *voted, *ruled]))
        item = token_item[edges[:-1]]
        sizes = np.diff(texts.starts)[item]
        _refuse_too_many(max(int(sizes.sum()), len(item) * (len(spans.labels) + 1)))

        first_row = np.concatenate([[0], np.cumsum(sizes)])
        stretch, turn = ranges(np.zeros_like(sizes), sizes)
        vote = texts.starts[item[stretch]] + turn
        is_first = np.diff(item, prepend=MISSING) != 0
        previous = np.where(is_first[stretch], MISSING, np.arange(len(stretch)) - sizes[stretch])

        span, covered = _covering(edges, *voted, spans.end - spans.start, spans.label)
        owner = np.full(len(stretch), MISSING)
        owner[first_row[covered] + spans.vote[span] - texts.starts[spans.item[span]]] = span
        label = np.append(spans.label + 1, NO_SPAN)[owner]
        begins = (owner != MISSING) & ((previous == MISSING) | (owner != owner[previous]))

        rulings = None
        if texts.rulings:
            span, covered = _covering(edges, *ruled, ruled_end - ruled_start, ruled_label)
            by_ruling = np.where(texts.rulings.is_given[item], NO_SPAN, MISSING)
            by_ruling[covered] = ruled_label[span] + 1
            rulings = Rulings(
                by_ruling, texts.rulings.adjudicator[item], texts.rulings.staleness[item]
            )
        names = (_NO_SPAN_NAME, *spans.labels)
        parts = Decisions.of_parts(texts, item, label, LabelSet(names, names, declared=True))
        return cls(
            item=item,
            start=in_item[edges[:-1], 0],
            end=in_item[edges[1:] - 1, 1],
            tokens=np.diff(edges),
            votes=replace(parts.votes, rulings=rulings),
            vote=vote,
            previous=previous,
            begins=begins,
        )

    def __len__(self) -> int:
        return len(self.item)

    @cached_property
    def is_marked(self) -> Mask:
        """Whether any vote has a span on it."""
        return np.asarray(self.votes.counts[:, NO_SPAN] < self.votes.sizes)

    def on_item(self, item: int) -> range:
        return range(*np.searchsorted(self.item, [item, item + 1]).tolist())


def ranges(first: Ints, after_last: Ints) -> tuple[Ints, Ints]:
    """All these ranges in one array. Before it comes which range each entry is from."""
    sizes = np.maximum(after_last - first, 0)
    _refuse_too_many(int(sizes.sum()))
    source = np.repeat(np.arange(len(sizes)), sizes)
    return source, np.arange(len(source)) - (np.cumsum(sizes) - sizes - first)[source]


def _covering(
    edges: Ints, first: Ints, after: Ints, length: Ints, label: Ints
) -> tuple[Ints, Ints]:
    """Each span with each of its stretches. The shortest come last, and so overwrite the others."""
    order = np.lexsort((-label, -length))
    span, stretch = ranges(
        np.searchsorted(edges, first[order]), np.searchsorted(edges, after[order])
    )
    return order[span], stretch


def _ruled_spans(spans: Spans) -> Ints:
    rows = [
        (item, start, end, spans.labels.index(label))
        for item, own in spans.of_ruling.items()
        for start, end, label in own
    ]
    return np.array(rows, dtype=np.int64).reshape(-1, 4).T


def _refuse_too_many(cells: int) -> None:
    if cells > MAX_CELLS:
        raise InputError(
            f"The spans are too many to compare at once ({cells:,} comparisons, of at most "
            f"{MAX_CELLS:,}). Split the data."
        )
