"""Chooses how to correct a control's figures, from how its votes were collected."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.estimation.by_chance import WithPredictedVotes
from lewidi_plugin.stats.estimation.by_completion import completed_figures
from lewidi_plugin.stats.estimation.figures import (
    EstimatedGroup,
    Figures,
    rates_around,
    unknown_rates,
)
from lewidi_plugin.stats.planning.foresight import MAX_FORESEEN_LABELS, foresee
from lewidi_plugin.stats.planning.plans import CollectionDesign, Plan
from lewidi_plugin.stats.planning.progress import PlanArrays, progress

#: With fewer answered items, a plan says too little about the others.
MIN_ANSWERED = 10

_TOO_VARIED = "there are too many labels to estimate it"


@dataclass(frozen=True)
class Estimated:
    """As under `estimated` in the JSON."""

    agreement: dict[str, Estimate]
    label_rates: dict[str, Estimate]
    groups: dict[str, EstimatedGroup]

    @property
    def alpha(self) -> Estimate:
        return self.agreement["krippendorff_alpha"]


def corrected_figures(
    votes: Votes, collection: CollectionDesign, from_text: Floats | None = None
) -> Estimated:
    """The figures that these items would give with all their votes.

    Parameters
    ----------
    votes : Votes
    collection : CollectionDesign
    from_text : ndarray of shape (n_items, n_labels), optional
        A model's soft labels, each from a fit that did not see the item.

    Returns
    -------
    Estimated
        The intervals are for these items: they close as the missing votes come in.
    """
    if any(plan.group not in votes.by_group for plan in collection.for_groups):
        figures = _unknown(votes, "the group that the plan is for has no vote here")
    else:
        figures = _unknown(votes, f"fewer than {MIN_ANSWERED} planned items have their vote")
    if len(votes.labels) > MAX_FORESEEN_LABELS:
        figures = _unknown(votes, _TOO_VARIED)
    else:
        by_chance: dict[str, EstimatedGroup] = {}
        for group, plan in _usable_plans(votes, collection.for_groups).items():
            planned, predicted = PlanArrays.of(plan, votes), foresee(votes, group, from_text).soft
            own = WithPredictedVotes(votes, group, planned, predicted).figures()
            by_chance |= own.groups
            figures = replace(own, groups=figures.groups)
        if collection.most_votes or collection.for_anyone:
            figures = _completed(votes, collection)
        figures = replace(figures, groups=figures.groups | by_chance)
    return Estimated({"krippendorff_alpha": figures.alpha}, figures.label_rates, figures.groups)


def _usable_plans(votes: Votes, plans: Sequence[Plan]) -> dict[str, Plan]:
    """For each group, its latest plan that is far enough along."""
    usable = {}
    for plan in plans:
        if plan.group in votes.by_group:
            done = progress(plan, votes).done
            if done >= MIN_ANSWERED or 0 < done == plan.candidates:
                usable[plan.group] = plan
    return usable


def _completed(votes: Votes, collection: CollectionDesign) -> Figures:
    if votes.shared_items < MIN_ANSWERED:
        return _unknown(votes, f"fewer than {MIN_ANSWERED} items have two votes")
    return completed_figures(votes, _full_sizes(votes, collection)) or _unknown(votes, _TOO_VARIED)


def _full_sizes(votes: Votes, collection: CollectionDesign) -> Floats:
    """As if each plan had asked for a vote on every item, and had got it."""
    sizes = votes.sizes.copy()
    for plan in collection.for_anyone:
        planned = PlanArrays.of(plan, votes)
        sizes += 1
        sizes[planned.item[votes.sizes[planned.item] > planned.votes_before]] -= 1
    return np.maximum(sizes, collection.most_votes)


def _unknown(votes: Votes, why: str) -> Figures:
    """A group that has voted on every item needs no estimate."""
    groups = {}
    for name, own in votes.by_group.items():
        rates = unknown_rates(votes, "it has not voted on every item, and no plan stands for them")
        if (own.sizes > 0).all():
            counted = own.counts.sum(axis=0) @ votes.label_set.outcomes / len(own)
            rates = rates_around(votes, counted, np.zeros(len(counted)))
        groups[name] = EstimatedGroup(rates)
    return Figures(Estimate(None, why=why), unknown_rates(votes, why), groups)
