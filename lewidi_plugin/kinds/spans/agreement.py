"""Agreement on spans: overall, by label, by annotator, and within and between groups."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, divide
from lewidi_plugin.kinds.analysis import Agreement
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.stretches import Stretches, ranges
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates

#: The first is its own name, and the second that under which every kind has its α.
_ALPHA_KEYS = ("token_alpha", "krippendorff_alpha")
_NO_SPAN_COMPARED = "no item has two votes and a span"
#: For an exact match, one with other edges, and one with another label.
_CREDIT_BY_MATCH = np.array([1.0, 0.5, 0.0])


class Match(IntEnum):
    """Spans are matched in this order."""

    EXACT = 0
    #: They overlap, and have the same label.
    OTHER_EDGES = 1
    #: They overlap, and have different labels.
    OTHER_LABEL = 2


#: Each score counts the matches up to this kind.
_SCORES = {"exact_f1": Match.EXACT, "overlap_f1": Match.OTHER_EDGES}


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


@dataclass(frozen=True)
class Disagreements:
    """Each span is compared with each other vote on its item. These count how that ends."""

    compared: int
    #: The other vote has no span there that is free to match it.
    missed: int
    other_label: int
    other_edges: int


class SpanAgreement:
    """With matches and spans both summed over every pair of votes on every item:

    - `exact_f1` is 2 × matches ÷ spans, where a match has the same start, end and label;
    - `overlap_f1` is the same, where a match overlaps and has the same label;
    - `token_alpha` is Krippendorff's (2011) nominal alpha over tokens, with "no span" as a label.

    Intervals come from resampling the items.
    """

    def __init__(self, spans: Spans, stretches: Stretches) -> None:
        self._spans = spans
        self._votes = spans.votes
        self._stretches = stretches
        self._matches = Matches.of(spans)
        self._bootstrap = Bootstrap(spans.votes)
        self._everyone = np.ones(len(spans.votes), dtype=bool)
        self._partners = self._partners_among(self._everyone)

    def among(self, chosen: Mask | None = None) -> Agreement:
        """Among all votes, or some."""
        chosen = self._everyone if chosen is None else chosen
        overall, *_ = self._token_alphas(chosen)
        return self._scores_between(chosen, chosen) | dict.fromkeys(_ALPHA_KEYS, overall)

    def between(self, one: Mask, other: Mask) -> Agreement:
        """Over the pairs that have a vote from either side."""
        return self._scores_between(one, other)

    def by_label(self) -> list[Agreement]:
        """A label's `token_alpha` takes all other labels, and no span, as one."""
        spans, matches = self._spans, self._matches
        size = len(spans.labels)
        compared = self._bootstrap.totals(spans.item, spans.label, size, self._partners)
        is_counted = np.ones(len(matches.span), dtype=bool)
        scores = self._scores(
            is_counted, spans.label[matches.span], compared, self._votes.shared_items
        )
        _, _no_span, *alphas = self._token_alphas(self._everyone)
        return [own | {"token_alpha": alpha} for own, alpha in zip(scores, alphas, strict=True)]

    def by_annotator(self) -> list[Agreement]:
        """Over the pairs that have one of the person's votes."""
        spans, votes = self._spans, self._votes
        own = np.bincount(spans.vote, minlength=len(votes))
        on_item = np.bincount(spans.item, minlength=len(votes.items))[votes.item]
        in_pairs = own * (votes.sizes[votes.item] - 1) + on_item - own
        named, people = votes.annotator != MISSING, len(votes.annotators)
        compared = self._bootstrap.totals(
            votes.item[named], votes.annotator[named], people, in_pairs[named]
        )
        shared = np.bincount(votes.annotator[named], votes.sizes[votes.item[named]] > 1, people)
        author = votes.annotator[spans.vote[self._matches.span]]
        # A person's matches are counted from their side alone, which is half.
        return self._scores(author != MISSING, author, compared / 2, shared)

    def disagreements(self, of_spans: Mask | None = None) -> Disagreements:
        """For all spans, or some."""
        of_spans = np.ones(len(self._spans), dtype=bool) if of_spans is None else of_spans
        kinds = np.bincount(self._matches.kind[of_spans[self._matches.span]], minlength=len(Match))
        compared = int(self._partners[of_spans].sum())
        return Disagreements(
            compared=compared,
            missed=compared - int(kinds.sum()),
            other_label=int(kinds[Match.OTHER_LABEL]),
            other_edges=int(kinds[Match.OTHER_EDGES]),
        )

    def contention(self) -> Floats:
        """For each item, 1 − the mean of its two F1 scores: 0 where all votes are the same."""
        spans, items = self._spans, len(self._votes.items)
        credit = _CREDIT_BY_MATCH[self._matches.kind]
        matched = np.bincount(spans.item[self._matches.span], credit, items)
        return 1 - divide(matched, np.bincount(spans.item, self._partners, items), 1.0)

    def _scores_between(self, one: Mask, other: Mask) -> Agreement:
        spans, matches = self._spans, self._matches
        own = spans.vote[matches.span]
        is_counted = (one[own] & other[matches.partner]) | (other[own] & one[matches.partner])
        partners = np.where(
            one[spans.vote],
            self._partners_among(other),
            self._partners_among(one) * other[spans.vote],
        )
        compared = self._bootstrap.total(spans.item, partners)[None]
        items = len(np.unique(spans.item[partners > 0]))
        return self._scores(is_counted, np.zeros_like(own), compared, items)[0]

    def _scores(
        self, is_counted: Mask, into: Ints, compared: Floats, items: ArrayLike
    ) -> list[Agreement]:
        """One for each row of `compared`. `into` is the row of each match."""
        matches, size = self._matches, len(compared)
        by_score = {}
        for name, loosest in _SCORES.items():
            counts = is_counted & (matches.kind <= loosest)
            matched = self._bootstrap.totals(
                self._spans.item[matches.span[counts]], into[counts], size
            )
            by_score[name] = estimates(
                divide(matched, compared), np.broadcast_to(items, size), _NO_SPAN_COMPARED
            )
        return [{name: own[row] for name, own in by_score.items()} for row in range(size)]

    def _token_alphas(self, chosen: Mask) -> list[Estimate]:
        """Over all labels, and then for no span and for each label."""
        stretches = self._stretches
        counts = stretches.votes.tally(chosen[stretches.vote].astype(float))
        sizes = counts.sum(axis=1)
        stretch, label = np.nonzero(counts * (sizes > 1)[:, None])
        count, size, item = counts[stretch, label], sizes[stretch], stretches.item[stretch]
        weighted = count * stretches.tokens[stretch]
        totals = self._bootstrap.totals(item, label, counts.shape[1], weighted)
        observed = self._bootstrap.totals(
            item, label, counts.shape[1], weighted * (size - count) / (size - 1)
        )
        expected = divide(totals * (totals.sum(axis=0) - totals), totals.sum(axis=0) - 1)
        alphas = 1 - divide(
            np.vstack([observed.sum(axis=0), observed]), np.vstack([expected.sum(axis=0), expected])
        )
        why = "the label covers no token or all" if len(item) else "no item has two votes"
        return estimates(alphas, np.full(len(alphas), len(np.unique(item))), why)

    def _partners_among(self, chosen: Mask) -> Floats:
        """For each span, how many of those votes are on its item, besides its own."""
        on_item = np.bincount(self._votes.item, chosen, len(self._votes.items)).astype(float)
        return np.asarray(on_item[self._spans.item] - chosen[self._spans.vote])
