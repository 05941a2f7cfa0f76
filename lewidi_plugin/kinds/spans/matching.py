"""Matches the spans of every two votes on an item, one to one."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Ints, Mask
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.stretches import ranges


class Match(IntEnum):
    """Spans are matched in this order."""

    EXACT = 0
    #: They overlap, and have the same label.
    OTHER_EDGES = 1
    #: They overlap, and have different labels.
    OTHER_LABEL = 2


@dataclass(frozen=True)
class Matches:
    """Each match stands here twice, once from either side."""

    span: Ints
    #: The vote in which the span has its match.
    partner: Ints
    kind: Ints

    @classmethod
    def of(cls, spans: Spans) -> Self:
        one, other = overlapping(spans)
        same_label = spans.label[one] == spans.label[other]
        same_edges = (spans.start[one] == spans.start[other]) & (spans.end[one] == spans.end[other])
        kind = np.select(
            [same_label & same_edges, same_label],
            [Match.EXACT, Match.OTHER_EDGES],
            Match.OTHER_LABEL,
        )
        # A span can have one match in each other vote, so that pair is what gets used up.
        votes = len(spans.votes)
        _, left = np.unique(one * votes + spans.vote[other], return_inverse=True)
        _, right = np.unique(other * votes + spans.vote[one], return_inverse=True)
        is_chosen = np.zeros(len(one), dtype=bool)
        for turn in Match:
            is_free = ~np.isin(left, left[is_chosen]) & ~np.isin(right, right[is_chosen])
            pairs = np.flatnonzero(is_free & (kind == turn))
            is_chosen[pairs[_largest_matching(left[pairs], right[pairs])]] = True
        one, other = one[is_chosen], other[is_chosen]
        return cls(
            span=np.concatenate([one, other]),
            partner=spans.vote[np.concatenate([other, one])],
            kind=np.tile(kind[is_chosen], 2),
        )


def overlapping(spans: Spans) -> tuple[Ints, Ints]:
    """All pairs of overlapping spans of different votes. The first is of the earlier vote."""
    line = spans.text_starts[spans.item]
    order = np.argsort(line + spans.start, kind="stable")
    starts, ends = (line + spans.start)[order], (line + spans.end)[order]
    # In this order, a span overlaps just those after it that begin before its end.
    one, other = ranges(np.arange(1, len(order) + 1), np.searchsorted(starts, ends))
    one, other = order[one], order[other]
    apart = spans.vote[one] != spans.vote[other]
    return np.minimum(one, other)[apart], np.maximum(one, other)[apart]


def marked_alone(spans: Spans, chosen: Mask) -> tuple[Mask, Mask]:
    """Of the spans of some votes: those on an item that has other votes too, and those of them
    that no span of the others overlaps."""
    votes = spans.votes
    others_voted = np.bincount(votes.item[~chosen], minlength=len(votes.items)) > 0
    is_compared = chosen[spans.vote] & others_voted[spans.item]
    one, other = overlapping(spans)
    across = chosen[spans.vote[one]] != chosen[spans.vote[other]]
    is_alone = is_compared.copy()
    is_alone[one[across]] = is_alone[other[across]] = False
    return is_compared, is_alone


def _largest_matching(left: Ints, right: Ints) -> Ints:
    """The places of the edges that are in it."""
    if not len(left):
        return np.zeros(0, dtype=int)
    graph = sparse.csr_array((np.ones(len(left), dtype=bool), (left, right)))
    partner = sparse.csgraph.maximum_bipartite_matching(graph, perm_type="column")
    return np.flatnonzero((partner[left] != MISSING) & (partner[left] == right))
