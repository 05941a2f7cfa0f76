"""Tests whether a person's labels depend on other people's."""

from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import MIN_VOTES, SIGNIFICANCE
from lewidi_plugin.stats.annotators.comparison import Association, Comparison

#: The test loses its power on more labels, so they are merged for it.
MAX_TESTED_LABELS = 8
MAX_TESTED_COLLEAGUES = 10


class Links:
    """`rows_of` has the positions of each annotator's votes."""

    def __init__(self, votes: Votes, rows_of: Sequence[Ints]) -> None:
        self._votes, self._rows_of = votes, rows_of
        self._merged = _merged_labels(votes)
        self._sizes = np.bincount(votes.item)
        self._starts = np.cumsum(self._sizes) - self._sizes

    def association(self, comparison: Comparison) -> Association:
        if len(comparison) < 10:
            return Association(len(comparison), 0.0, 0, 1.0)
        if self._merged is not None:
            others = comparison.others @ np.eye(MAX_TESTED_LABELS)[self._merged]
            comparison = Comparison(comparison.item, self._merged[comparison.own], others)
        return comparison.association()

    def follows_items(self, person: int, pooled: Association, group: Comparison | None) -> bool:
        """Whether the labels depend on those of all colleagues, of the own group or of anyone."""
        tests = [pooled] if group is None else [pooled, self.association(group)]
        return any(test.p_value < SIGNIFICANCE for test in tests) or self._follows_anyone(person)

    def _follows_anyone(self, person: int) -> bool:
        """Opposite views cancel out when pooled, so the closest colleagues are tried singly."""
        votes, own = self._votes, self._rows_of[person]
        if len(own) < MIN_VOTES:
            return False
        first, sizes = self._starts[votes.item[own]], self._sizes[votes.item[own]]
        mine = np.repeat(own, sizes)
        theirs = np.repeat(first - np.cumsum(sizes) + sizes, sizes) + np.arange(len(mine))
        colleague = votes.annotator[theirs]
        shared = np.bincount(colleague[(colleague != MISSING) & (colleague != person)])
        closest = [c for c in np.argsort(-shared)[:MAX_TESTED_COLLEAGUES] if shared[c] >= MIN_VOTES]
        for one in closest:
            rows = mine[colleague == one]
            given = np.equal.outer(votes.label[theirs[colleague == one]], range(len(votes.labels)))
            pair = Comparison(votes.item[rows], votes.label[rows], given.astype(float))
            if self.association(pair).p_value < SIGNIFICANCE / len(closest):
                return True
        return False


def _merged_labels(votes: Votes) -> Ints | None:
    """Fewer labels: equally filled ranges of a scale, or the most frequent labels and the rest."""
    totals = votes.counts.sum(axis=0)
    if len(totals) <= MAX_TESTED_LABELS:
        return None
    if votes.scale == "nominal":
        rank = np.argsort(np.argsort(-totals, kind="stable"))
    else:
        rank = ((np.cumsum(totals) - totals / 2) / totals.sum() * MAX_TESTED_LABELS).astype(int)
    merged: Ints = np.minimum(rank, MAX_TESTED_LABELS - 1)
    return merged
