"""Tests whether a person's labels depend on other people's, as they do if both read the items."""

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES, SIGNIFICANCE
from lewidi_plugin.stats.annotators.comparison import Association, Comparison

#: The test loses its power on more labels, so they are merged for it.
MAX_TESTED_LABELS = 8
MAX_TESTED_COLLEAGUES = 10
MIN_TESTED_ITEMS = 10


class IndependenceTests:
    def __init__(self, votes: Votes) -> None:
        self._votes = votes
        self._merged_label = _merged_labels(votes)

    def association(self, comparison: Comparison) -> Association:
        if len(comparison) < MIN_TESTED_ITEMS:
            return Association(len(comparison))
        if self._merged_label is not None:
            others = comparison.others @ np.eye(MAX_TESTED_LABELS)[self._merged_label]
            comparison = Comparison(comparison.item, self._merged_label[comparison.own], others)
        return comparison.association()

    def follows_items(
        self, own_votes: Ints, with_all: Association, group: Comparison | None
    ) -> bool:
        """Whether the labels depend on those of all colleagues, of the own group or of anyone.

        `own_votes` are the places of the person's votes.
        """
        if with_all.p_value < SIGNIFICANCE:
            return True
        if group is not None and self.association(group).p_value < SIGNIFICANCE:
            return True
        return len(own_votes) >= MIN_JUDGED_VOTES and self._follows_a_colleague(own_votes)

    def _follows_a_colleague(self, own_votes: Ints) -> bool:
        """Opposite views cancel out when pooled, so the closest colleagues are tried singly."""
        votes = self._votes
        mine, theirs = self._votes_on_the_same_items(own_votes)
        colleague = votes.annotator[theirs]
        is_colleague = (colleague != MISSING) & (colleague != votes.annotator[own_votes[0]])
        shared = np.bincount(colleague[is_colleague])
        closest = np.argsort(-shared)[:MAX_TESTED_COLLEAGUES]
        closest = closest[shared[closest] >= MIN_JUDGED_VOTES]
        for one in closest:
            rows = mine[colleague == one]
            given = np.equal.outer(votes.label[theirs[colleague == one]], range(len(votes.labels)))
            pair = Comparison(votes.item[rows], votes.label[rows], given.astype(float))
            if self.association(pair).p_value < SIGNIFICANCE / len(closest):
                return True
        return False

    def _votes_on_the_same_items(self, own_votes: Ints) -> tuple[Ints, Ints]:
        """Each of these votes beside every vote on its item, as two lists of places."""
        items = self._votes.item[own_votes]
        starts = self._votes.starts[items]
        sizes = self._votes.starts[items + 1] - starts
        place_on_item = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return np.repeat(own_votes, sizes), np.repeat(starts, sizes) + place_on_item


def _merged_labels(votes: Votes) -> Ints | None:
    """Each label's code among fewer: equally filled ranges of a scale, or the most frequent labels
    and the rest. None if they are few enough."""
    totals = votes.counts.sum(axis=0)
    if len(totals) <= MAX_TESTED_LABELS:
        return None
    if votes.label_set.is_ordered:
        mid_ranks = np.cumsum(totals) - totals / 2
        rank = (mid_ranks / totals.sum() * MAX_TESTED_LABELS).astype(int)
    else:
        rank = np.argsort(np.argsort(-totals, kind="stable"))
    merged: Ints = np.minimum(rank, MAX_TESTED_LABELS - 1)
    return merged
