"""The view by group: its own labels and agreement, and how the schemes treat it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide, named_values, row_sums, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.ties import Labels, sole_leader
from lewidi_plugin.stats.agreement.annotator_pairs import AnnotatorPairs
from lewidi_plugin.stats.agreement.coefficients import (
    SharedItems,
    all_coefficients,
    label_distances,
    own_metric,
)
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimate


@dataclass(frozen=True)
class Group:
    members: tuple[str, ...]
    votes: int
    #: The share of items that the group voted on. `balanced` cannot speak for it on the others.
    coverage: float
    label_rates: dict[str, float]
    agreement: dict[str, Estimate]
    #: By scheme, the number of items where it overrules the group.
    overruled: dict[str, int]
    #: How many of those are ties that went against it.
    overruled_in_ties: dict[str, int]


@dataclass(frozen=True)
class GroupPair:
    groups: tuple[str, str]
    #: How many items both voted on, and on how many their majorities differ.
    items: int
    differing: int
    cross_kappa: Estimate
    #: By scheme and group, the mean probability of the group's label where the two differ.
    support: dict[str, dict[str, float]]


def describe_groups(
    votes: Votes, schemes: Mapping[str, Labels], bootstrap: Bootstrap
) -> dict[str, Group]:
    groups = {}
    for name, own in votes.by_group.items():
        lost = {scheme: overruled_items(own, labels) for scheme, labels in schemes.items()}
        groups[name] = Group(
            members=votes.team.members(name),
            votes=len(own),
            coverage=float(divide(np.count_nonzero(own.sizes), len(own.items), 0.0)),
            label_rates=named_values(own.labels, divide(own.counts.sum(axis=0), len(own), 0.0)),
            agreement=all_coefficients(SharedItems(own, bootstrap), AnnotatorPairs(own, bootstrap)),
            **overruling(lost, {scheme: labels.tied for scheme, labels in schemes.items()}),
        )
    return groups


def overruling(lost: Mapping[str, Mask], tied: Mapping[str, Mask]) -> dict[str, Any]:
    """A group's `overruled` and `overruled_in_ties`, from those items by scheme."""
    return {
        "overruled": {name: int(items.sum()) for name, items in lost.items()},
        "overruled_in_ties": {
            name: int((items & tied[name]).sum()) for name, items in lost.items()
        },
    }


def own_soft_labels(group: Votes) -> Floats:
    """The group's weighted shares of each label or option, and NaN where it did not vote."""
    soft = group.weighted_shares()
    if group.label_set.is_multiple:
        soft = soft @ group.label_set.outcomes
    return np.where(group.sizes[:, None] > 0, soft, np.nan)


def overruled_items(group: Votes, labels: Labels) -> Mask:
    """Items where the group has one most frequent label and the scheme gives another."""
    own = sole_leader(group.counts)
    overruled: Mask = (labels.hard != own) & (own != MISSING) & (labels.hard != MISSING)
    return overruled


def group_pairs(
    votes: Votes, schemes: Mapping[str, Labels], bootstrap: Bootstrap
) -> list[GroupPair]:
    by_group = votes.by_group
    majority = {name: sole_leader(own.counts) for name, own in by_group.items()}
    pairs = []
    for one, other in combinations(by_group, 2):
        both_decided = (majority[one] != MISSING) & (majority[other] != MISSING)
        differing = np.flatnonzero(both_decided & (majority[one] != majority[other]))
        support = {}
        if len(differing):
            for scheme, labels in schemes.items():
                support[scheme] = {
                    name: float(labels.soft[differing, majority[name][differing]].mean())
                    for name in (one, other)
                }
        pair = GroupPair(
            groups=(one, other),
            items=int(np.count_nonzero(_both_voted(by_group[one], by_group[other]))),
            differing=len(differing),
            cross_kappa=cross_kappa(by_group[one], by_group[other], bootstrap),
            support=support,
        )
        pairs.append(pair)
    return pairs


def cross_kappa(one: Votes, other: Votes, bootstrap: Bootstrap) -> Estimate:
    """How far two groups agree beyond chance: 1 − observed ÷ expected distance.

    Observed is the distance between a vote of each group on one item, with items weighted by their
    votes. Expected is the same between each group's votes pooled over the items that both voted on.

    Parameters
    ----------
    one, other : Votes
        The groups' votes, with the same items and labels.
    bootstrap : Bootstrap

    Returns
    -------
    Estimate

    References
    ----------
    Wong, Paritosh and Aroyo (2021), who call it cross-replication reliability.
    """
    both = _both_voted(one, other)
    items = np.flatnonzero(both)
    if not items.size:
        return Estimate(None, why="the groups share no item")
    first, second = one.counts[items], other.counts[items]
    together = first + second
    distance = label_distances(one.label_set, own_metric(one.label_set), together.sum(axis=0))
    weights = row_sums(together)
    on_item = row_sums((shares(first) @ distance) * shares(second))
    observed = divide(bootstrap.total(items, on_item * weights), bootstrap.total(items, weights))

    def pooled_shares(votes: Votes) -> Floats:
        shared = both[votes.item]
        totals = bootstrap.totals(votes.item[shared], votes.label[shared], len(votes.labels))
        return divide(totals, totals.sum(axis=0))

    expected = ((distance @ pooled_shares(one)) * pooled_shares(other)).sum(axis=0)
    return estimate(1 - divide(observed, expected), len(items), "both groups gave only one label")


def _both_voted(one: Votes, other: Votes) -> Mask:
    return (one.sizes > 0) & (other.sizes > 0)
