"""Estimates where an item's own votes decided whether it got more.

Weights would need the order in which the votes came, which most files lack. A likelihood needs
neither the order nor the rule, as long as the rule saw only the votes (Rubin, 1976). So a model is
fitted to the votes, the missing ones are drawn from it many times, and each completed table gives
the figures. The plan's random part is what shows the model how settled items would go on.
"""

import numpy as np
import scipy

from lewidi_plugin.data.arrays import (
    MISSING,
    Floats,
    Ints,
    cross_tabulate,
    divide,
    row_sums,
    shares,
)
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import TAIL
from lewidi_plugin.stats.estimation.figures import (
    EstimatedGroup,
    Figures,
    around,
    disagreements,
    distances,
    expected_disagreement,
    rates_around,
)
from lewidi_plugin.stats.estimation.item_kinds import Draw, kinds_for, sample_kinds
from lewidi_plugin.stats.fingerprints import fingerprints

#: In a team up to this size, each person has a leaning of their own.
MAX_VOICES = 12
#: Patterns of votes × kinds of item. Each step of the sampler draws this many numbers.
MAX_PATTERN_CELLS = 40_000


def completed_figures(votes: Votes, full_sizes: Floats) -> Figures | None:
    """With each item filled up to its full size. None if the votes have too many patterns."""
    if len(votes.annotators) <= MAX_VOICES and MISSING not in votes.annotator:
        ranks = np.argsort(np.argsort(fingerprints(votes).annotators, kind="stable"))
        by_person = _Completion(votes, full_sizes, ranks, are_people=True)
        if by_person.cells <= MAX_PATTERN_CELLS:
            return by_person.figures()
    by_group = _Completion(votes, full_sizes, votes.team.group_codes, are_people=False)
    return by_group.figures() if by_group.cells <= MAX_PATTERN_CELLS else None


class _Completion:
    """Labels go in the order of their fingerprints here, so that no name changes a figure."""

    def __init__(self, votes: Votes, full_sizes: Floats, voice_of: Ints, are_people: bool) -> None:
        self._votes = votes
        self._random = np.random.default_rng(0)
        self._label_of = np.argsort(fingerprints(votes).labels, kind="stable")
        items, labels = votes.counts.shape
        voices = len(voice_of) if are_people else max(len(votes.team.groups), 1)
        self._group_of = np.arange(voices)
        if are_people:
            self._group_of[voice_of] = votes.team.group_codes[:-1]
        answer = voice_of[votes.annotator] * labels + np.argsort(self._label_of)[votes.label]
        table = cross_tabulate(votes.item, answer, (items, voices * labels))
        lacking = (full_sizes - votes.sizes).clip(min=0)
        rows, self._items = np.unique(np.column_stack([table, lacking]), axis=0, return_counts=True)
        self._patterns = rows[:, :-1].reshape(len(rows), voices, labels)
        self._lacking = np.repeat(rows[:, -1].astype(int), self._items)
        #: How many people speak with each voice.
        self._people = np.bincount(voice_of[: len(votes.annotators)], minlength=voices).clip(min=1)
        self._are_people = are_people
        self.cells = len(rows) * kinds_for(labels)

    def figures(self) -> Figures:
        votes = self._votes
        item, voice = self._missing_votes()
        known = np.repeat(self._patterns.sum(axis=1), self._items, axis=0)
        known = known[:, np.argsort(self._label_of)]
        groups = list(votes.by_group.values())
        known_by_group = np.array([own.counts.sum(axis=0) for own in groups or [votes]])

        alphas, rates = [], []
        for draw in sample_kinds(self._patterns, self._items, self._group_of, self._random):
            label = self._drawn_labels(draw, item, voice)
            alphas.append(_alpha(votes, known + cross_tabulate(item, label, votes.counts.shape)))
            drawn = cross_tabulate(self._group_of[voice], label, known_by_group.shape)
            by_group = known_by_group + drawn
            totals = np.vstack([by_group.sum(axis=0), by_group])
            rates.append(divide(totals @ votes.label_set.outcomes, row_sums(totals)[:, None], 0.0))

        overall, *of_groups = (
            rates_around(votes, _mean(own), np.array([_margin(rate) for rate in own.T]))
            for own in np.array(rates).transpose(1, 0, 2)
        )
        alpha = around(float(np.mean(alphas)), _margin(np.array(alphas)), lowest=-1.0)
        named = zip(votes.by_group, map(EstimatedGroup, of_groups), strict=False)
        return Figures(alpha, overall, dict(named))

    def _missing_votes(self) -> tuple[Ints, Ints]:
        """The item and the voice of each. They come from people who have not had the item."""
        given = np.repeat(self._patterns.sum(axis=2), self._items, axis=0)
        left = (self._people - given).clip(min=0)
        # In a crowd, or a table without names, there is always someone else.
        if not self._are_people:
            left[row_sums(left) < self._lacking] += self._lacking.max()
        items, voices = [], []
        for vote in range(self._lacking.max()):
            item = np.flatnonzero((self._lacking > vote) & (row_sums(left) > 0))
            voice = self._choose(shares(left[item]))
            left[item, voice] -= 1
            items.append(item)
            voices.append(voice)
        nothing = np.zeros(0, dtype=int)
        return np.concatenate([nothing, *items]), np.concatenate([nothing, *voices])

    def _drawn_labels(self, draw: Draw, item: Ints, voice: Ints) -> Ints:
        patterns, kinds = draw.items.shape
        kind = np.repeat(np.tile(np.arange(kinds), patterns), draw.items.ravel())
        return self._label_of[self._choose(draw.probabilities[kind[item], voice])]

    def _choose(self, probabilities: Floats) -> Ints:
        """One column for each row."""
        ends = probabilities.cumsum(axis=1)[:, :-1]
        return np.asarray((ends <= self._random.random(len(ends))[:, None]).sum(axis=1))


def _mean(draws: Floats) -> Floats:
    """Exact where they are all the same, as for a group that has given all its votes."""
    return np.asarray(draws[0] + (draws - draws[0]).mean(axis=0))


def _margin(draws: Floats) -> float:
    """Rubin's rule for multiple imputation, where draws that follow each other count for less."""
    centred = draws - _mean(draws)
    correlation = max(float(divide(centred[1:] @ centred[:-1], centred @ centred, 0.0)), 0.0)
    independent = max(len(draws) * (1 - correlation) / (1 + correlation), 2.0)
    spread = centred.std(ddof=1) * np.sqrt(1 + 1 / independent)
    return float(scipy.special.stdtrit(independent - 1, 1 - TAIL) * spread)


def _alpha(votes: Votes, counts: Floats) -> float:
    totals = (row_sums(counts) >= 2) @ counts
    distance = distances(votes, totals)
    observed = disagreements(counts, distance).sum()
    return float(1 - divide(observed, expected_disagreement(totals, distance)))
