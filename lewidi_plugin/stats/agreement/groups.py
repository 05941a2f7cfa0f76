"""The view by group: its own labels and agreement, and how the schemes treat it."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide, row_sums, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.ties import Labels, sole_leader
from lewidi_plugin.stats.agreement.distances import distances, own_metric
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


@dataclass(frozen=True)
class GroupPair:
    groups: tuple[str, str]
    #: How many items both voted on, and on how many their majorities differ.
    items: int
    differing: int
    cross_kappa: Estimate
    #: By scheme and group, the mean probability of the group's label where the two differ.
    support: dict[str, dict[str, float]]


def overruled(group: Votes, labels: Labels) -> Mask:
    """Items where the group has one most frequent label and the scheme, untied, gives another."""
    own = sole_leader(group.counts)
    mask: Mask = (labels.hard != own) & (own != MISSING) & ~labels.tied
    return mask


def group_pairs(
    by_group: Mapping[str, Votes], schemes: Mapping[str, Labels], bootstrap: Bootstrap
) -> list[GroupPair]:
    majority = {name: sole_leader(votes.counts) for name, votes in by_group.items()}
    voted = {name: row_sums(votes.counts) > 0 for name, votes in by_group.items()}
    pairs = []
    for one, other in combinations(by_group, 2):
        decided = (majority[one] != MISSING) & (majority[other] != MISSING)
        differing = np.flatnonzero(decided & (majority[one] != majority[other]))
        support = {
            scheme: {
                name: float(labels.soft[differing, majority[name][differing]].mean())
                for name in (one, other)
            }
            for scheme, labels in schemes.items()
            if len(differing)
        }
        both = int(np.count_nonzero(voted[one] & voted[other]))
        kappa = cross_kappa(by_group[one], by_group[other], bootstrap)
        pairs.append(GroupPair((one, other), both, len(differing), kappa, support))
    return pairs


def cross_kappa(one: Votes, other: Votes, bootstrap: Bootstrap) -> Estimate:
    """Cross-replication reliability (Wong, Paritosh and Aroyo, 2021): 1 − observed / expected.

    Observed is the distance between a vote of each group on one item, with items weighted by their
    votes. Expected is the same between each group's votes pooled over the items that both voted on.
    """
    both = (row_sums(one.counts) > 0) & (row_sums(other.counts) > 0)
    if not (items := np.flatnonzero(both)).size:
        return Estimate(None, why="the groups share no item")
    x, y = one.counts[items], other.counts[items]
    apart = distances(one.label_set, own_metric(one.label_set), (x + y).sum(axis=0))
    weights = row_sums(x + y)
    within = row_sums((shares(x) @ apart) * shares(y))
    observed = divide(bootstrap.total(items, within * weights), bootstrap.total(items, weights))

    def pooled(votes: Votes) -> Floats:
        shared = both[votes.item]
        totals = bootstrap.totals(votes.item[shared], votes.label[shared], len(votes.labels))
        return divide(totals, totals.sum(axis=0))

    expected = ((apart @ pooled(one)) * pooled(other)).sum(axis=0)
    return estimate(1 - divide(observed, expected), len(items), "both groups gave only one label")
