"""`balanced_dawid_skene`: Dawid-Skene within each group, and then an equal voice for each."""

import numpy as np

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.aggregation.scheme import Scheme, SchemeInput
from lewidi_plugin.stats.aggregation.schemes.balanced import mean_over_groups

#: A group gets a fit of its own once it has this many votes on each of this many items.
MIN_VOTES_PER_ITEM = 3
MIN_ITEMS_FOR_GROUP_FIT = 30


def balanced_posteriors(given: SchemeInput) -> Floats:
    """p(label) = the mean of the groups' posteriors. A small group gives its vote shares."""
    return mean_over_groups([_of_group(given, votes) for votes in given.votes_of_each_group])


def has_own_fit(group: Votes) -> bool:
    return int(np.count_nonzero(group.sizes >= MIN_VOTES_PER_ITEM)) >= MIN_ITEMS_FOR_GROUP_FIT


def _of_group(given: SchemeInput, votes: Votes) -> Floats:
    if not has_own_fit(votes):
        return votes.weighted_shares()
    if len(votes) == len(given.votes):
        return given.dawid_skene_of_all
    return given.dawid_skene(votes)


SCHEME = Scheme(
    meaning="Dawid-Skene within each group, then equal weight for the groups.",
    soft_labels=balanced_posteriors,
    is_default=True,
    reveals_groups=True,
)
