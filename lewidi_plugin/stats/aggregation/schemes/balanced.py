"""`balanced`: every group has an equal voice, however many members it has."""

from collections.abc import Sequence

from lewidi_plugin.data.arrays import Floats, shares
from lewidi_plugin.stats.aggregation.scheme import Scheme, SchemeInput


def balanced_shares(given: SchemeInput) -> Floats:
    """p(label) = the mean, over the groups that voted on the item, of the label's share in each.

    If two colleagues say "positive" and a group of one says "negative", each label gets 0.5.
    """
    return mean_over_groups([votes.weighted_shares() for votes in given.votes_of_each_group])


def mean_over_groups(soft_labels: Sequence[Floats]) -> Floats:
    """A group that did not vote on an item has a row of zeros there, and so does not count."""
    return shares(sum(soft_labels[1:], start=soft_labels[0]))


SCHEME = Scheme(
    meaning="Each group that voted on an item has the same total weight.",
    soft_labels=balanced_shares,
    is_default=True,
    reveals_groups=True,
)
