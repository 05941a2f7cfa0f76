"""The schemes for spans: a soft label for every stretch, and the hard spans that follow."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lewidi_plugin.data.arrays import MISSING, ROUNDING_ERROR, Floats, Ints, Mask, divide
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.in_context import posteriors_in_context
from lewidi_plugin.kinds.spans.stretches import NO_SPAN, Stretches
from lewidi_plugin.stats.aggregation.aggregator import Aggregator
from lewidi_plugin.stats.aggregation.dawid_skene import fit_dawid_skene
from lewidi_plugin.stats.aggregation.scheme import SchemeOptions
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.schemes.balanced import mean_over_groups
from lewidi_plugin.stats.aggregation.schemes.balanced_dawid_skene import has_own_fit
from lewidi_plugin.stats.aggregation.ties import Labels, TieRule

#: Dawid-Skene takes the context into account where spans have at most this many tokens on average,
#: and at least this share of the overlapping ones have the same edges.
MAX_SHORT_SPAN_TOKENS = 3.0
MIN_EXACT_SHARE = 0.6
#: The most rounds of the plain model, as in crowd-kit.
MAX_ITERATIONS = 100


@dataclass(frozen=True)
class Merged:
    """One scheme's result for every stretch. Label codes begin with no span."""

    labels: Labels
    #: Whether a span begins there, even if the stretch before has the same label.
    begins: Mask


def are_short_and_sharp(spans: Spans, stretches: Stretches, exact_share: float) -> bool:
    """`exact_share` is the exact F1 ÷ the overlap F1."""
    marked_tokens = stretches.tokens[stretches.votes.item[stretches.votes.label != NO_SPAN]].sum()
    return bool(
        0 < marked_tokens <= MAX_SHORT_SPAN_TOKENS * len(spans) and exact_share >= MIN_EXACT_SHARE
    )


class Merger:
    def __init__(self, spans: Spans, stretches: Stretches, ties: str, in_context: bool) -> None:
        self._spans = spans
        self._stretches = stretches
        self._votes = stretches.votes
        self._uses_context = in_context
        self._aggregator = Aggregator(self._votes, SchemeOptions(ties))
        self._tie_rule = TieRule(ties, self._votes)
        self._everyone = np.ones(len(self._votes), dtype=bool)

    def all_schemes(self) -> dict[str, Merged]:
        schemes: dict[str, Callable[[], Merged]] = {
            MAJORITY_SCHEME: self.by_votes,
            BALANCED_SCHEME: lambda: self._balanced(self._aggregator.labels(BALANCED_SCHEME)),
            "dawid_skene": lambda: self.dawid_skene,
            "balanced_dawid_skene": self._balanced_dawid_skene,
        }
        if self._votes.rulings:
            schemes[FINAL_SCHEME] = lambda: self._balanced(self._aggregator.labels(FINAL_SCHEME))
        return {name: merge() for name, merge in schemes.items()}

    def by_votes(self) -> Merged:
        return self._with_equal_votes(self._aggregator.labels(MAJORITY_SCHEME))

    @cached_property
    def dawid_skene(self) -> Merged:
        return self._with_equal_votes(self._tie_rule.decide(self._posteriors(self._everyone)))

    def _balanced_dawid_skene(self) -> Merged:
        """As for choices: a group with too few votes for a fit gives its vote shares."""
        spans = self._spans
        if not spans.votes.by_group:
            return self.dawid_skene if has_own_fit(spans.votes) else self.by_votes()
        by_group = []
        for name, own in spans.votes.by_group.items():
            if has_own_fit(own):
                soft = self._posteriors(spans.votes.of_group(name)[self._stretches.vote])
            else:
                soft = self._votes.by_group[name].weighted_shares()
            by_group.append(soft)
        return self._balanced(self._tie_rule.decide(mean_over_groups(by_group)))

    def _with_equal_votes(self, labels: Labels) -> Merged:
        return Merged(labels, self._begins(labels, np.ones(len(self._votes))))

    def _balanced(self, labels: Labels) -> Merged:
        votes, team = self._votes, self._votes.team
        weights = team.weights[votes.annotator]
        in_group = votes.item * (len(team.groups) + 1) + team.group_codes[votes.annotator]
        parts = divide(weights, np.bincount(in_group, weights)[in_group])
        return Merged(labels, self._begins(labels, parts))

    def _posteriors(self, chosen: Mask) -> Floats:
        """From some rows. What they leave unmarked is no span, and without a vote, all is zero."""
        own = self._votes.where(chosen)
        is_unmarked = (own.counts[:, NO_SPAN] == own.sizes) & (own.sizes > 0)
        if self._uses_context and (own.label != NO_SPAN).any():
            return posteriors_in_context(self._stretches, self._spans.votes.text, chosen)
        soft = fit_dawid_skene(own, MAX_ITERATIONS, weights=self._stretches.tokens).posteriors
        soft[is_unmarked] = np.eye(soft.shape[1])[NO_SPAN]
        return soft

    def _begins(self, labels: Labels, weights: Floats) -> Mask:
        """Where most of those who gave the label to a stretch and the one before began anew."""
        stretches, votes = self._stretches, self._votes
        hard: Ints = labels.hard[votes.item]
        previous = stretches.previous
        on_both = (previous != MISSING) & (votes.label == hard) & (votes.label[previous] == hard)
        says = np.where(stretches.begins, weights, -weights) * on_both
        return np.asarray(np.bincount(votes.item, says, len(stretches)) > ROUNDING_ERROR)
