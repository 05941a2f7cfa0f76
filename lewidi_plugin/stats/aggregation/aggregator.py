"""The schemes: ways to turn an item's votes into a soft label."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from lewidi_plugin.data.annotators import PRETRAINED_ANNOTATOR
from lewidi_plugin.data.arrays import MISSING, Floats, row_sums, shares
from lewidi_plugin.data.names import Spelling, comparable
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.stats.aggregation.dawid_skene import fit_dawid_skene
from lewidi_plugin.stats.aggregation.schemes.mace import mace

DEFAULT_SCHEMES = ("votes", "balanced", "dawid_skene", "balanced_dawid_skene")
PRETRAINED_SCHEMES = ("votes_pretrained", "dawid_skene_pretrained")
BALANCED_SCHEMES = ("balanced", "balanced_dawid_skene")

#: A group gets a Dawid-Skene fit of its own once this many items have three of its votes.
MIN_ITEMS_FOR_GROUP_FIT = 30

_POSITIVE_NAMES = ("1", "yes", "true", "positive", "pos", "y")


@dataclass
class Schemes:
    """Computes soft labels by a scheme's name, and shares work between schemes."""

    votes: Votes
    threshold: int | None
    positive: str | None
    anchor: bool
    #: The schemes for which EM ran out of rounds.
    unsettled: set[str] = field(default_factory=set)

    def soft(self, scheme: str) -> Floats:
        recipes: dict[str, Callable[[], Floats]] = {
            "votes": lambda: shares(self.votes.counts),
            "balanced": lambda: _balance(
                map(Votes.weighted_shares, self.votes.by_group.values() or [self.votes])
            ),
            "dawid_skene": lambda: self._dawid_skene,
            "balanced_dawid_skene": lambda: _balance(
                map(self._group_fit, self.votes.by_group.values() or [self.votes])
            ),
            "votes_pretrained": lambda: shares(self._with_model.counts),
            "dawid_skene_pretrained": lambda: self._fit(self._with_model, scheme),
            "mace": lambda: mace(self.votes),
            "threshold": self._threshold,
        }
        if scheme not in recipes:
            raise InputError(f"{scheme!r} is no scheme. Use one of {listing(recipes)}.")
        return recipes[scheme]()

    @cached_property
    def _dawid_skene(self) -> Floats:
        return self._fit(self.votes, "dawid_skene")

    def _fit(self, votes: Votes, scheme: str) -> Floats:
        fitted = fit_dawid_skene(votes, anchor=self.anchor)
        if not fitted.converged:
            self.unsettled.add(scheme)
        return fitted.posteriors

    def _group_fit(self, votes: Votes) -> Floats:
        if np.count_nonzero(row_sums(votes.counts) >= 3) < MIN_ITEMS_FOR_GROUP_FIT:
            return votes.weighted_shares()
        if len(votes) == len(self.votes):
            return self._dawid_skene
        return self._fit(votes, "balanced_dawid_skene")

    @cached_property
    def _with_model(self) -> Votes:
        if self.votes.pretrained is None:
            raise InputError(
                "The schemes that end in _pretrained need a pretrained model's labels. "
                "Name a model with --pretrained."
            )
        return self.votes.counting_as_person(PRETRAINED_ANNOTATOR)

    def _threshold(self) -> Floats:
        labels = self.votes.labels
        if self.threshold is None or self.threshold < 1:
            raise InputError("Say how many votes make an item positive: --threshold 1 or more.")
        if len(labels) != 2:
            raise InputError(
                f"A threshold needs two labels, and {self.votes.name!r} has {listing(labels)}. "
                "Choose a binary control with --control, or name both labels with --labels."
            )
        usual = [name for name in labels if comparable(name) in _POSITIVE_NAMES]
        positive = Spelling(labels).code(self.positive or (usual[0] if len(usual) == 1 else ""))
        if positive == MISSING:
            raise InputError(f"Say with --positive which of {listing(labels)} is positive.")
        reached = self.votes.counts[:, positive] >= self.threshold
        return np.eye(2)[np.where(reached, positive, 1 - positive)]


def _balance(soft_labels: Iterable[Floats]) -> Floats:
    """The mean over the groups that voted on each item. The others' rows are zero."""
    total, *others = soft_labels
    return shares(sum(others, total))


def centres(weights: Floats, numbers: Floats) -> tuple[Floats, Floats]:
    """The mean and the median of each row of counts or probabilities on an ordered scale."""
    sizes, running = row_sums(weights), np.cumsum(shares(weights), axis=1)
    lower, upper = ((running < 0.5 + margin).sum(axis=1) for margin in (-1e-9, 1e-9))
    return weights @ numbers / sizes, (numbers[lower] + numbers[upper]) / 2
