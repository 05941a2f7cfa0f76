"""The adaptive rule: an item gets votes until they settle it."""

import numpy as np

from lewidi_plugin.data.arrays import Floats, Mask, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.planning.sampling import lots

#: A label that is this many votes ahead settles an item.
SETTLING_LEAD = 2
#: One vote settles an item if its label has this share of the votes, on at least so many items.
USUAL_SHARE = 0.6
MIN_ITEMS_FOR_USUAL = 100
#: Whatever their votes say, these shares of the items get two votes, and all their votes.
SECOND_VOTE_CHANCE = 0.3
ALL_VOTES_CHANCE = 0.05


def needs_another_vote(votes: Votes, most: int, least: int = 1) -> Mask:
    """The items with fewer than `most` votes, whose label more votes could well change.

    Parameters
    ----------
    votes : Votes
    most, least : int
        The votes that an item gets at most and at least.

    Returns
    -------
    ndarray of shape (n_items,)
    """
    leader, runner_up = votes.leading_counts
    lead = (leader - runner_up).min(axis=1, initial=most)
    is_settled = (lead >= SETTLING_LEAD) | (lead > most - votes.sizes) | _has_one_usual_vote(votes)
    for group in votes.by_group.values():
        is_settled &= group.sizes > 0
    return np.asarray((~is_settled | (votes.sizes < least)) & _has_room(votes, most))


def chance_by_lot(votes: Votes, most: int) -> Floats:
    """For an item whose lot asks for another vote, the share of all lots that do. Otherwise 0."""
    chances = np.where(votes.sizes == 1, SECOND_VOTE_CHANCE, ALL_VOTES_CHANCE)
    return np.where((lots(votes.seeds) < chances) & _has_room(votes, most), chances, 0.0)


def wants_a_vote(votes: Votes, most: int, least: int) -> Mask:
    return needs_another_vote(votes, most, least) | (chance_by_lot(votes, most) > 0)


def _has_room(votes: Votes, most: int) -> Mask:
    return (votes.sizes < most) & ~votes.is_ruled


def _has_one_usual_vote(votes: Votes) -> Mask:
    is_one_label = votes.are_labels and not votes.label_set.is_multiple
    if len(votes.items) < MIN_ITEMS_FOR_USUAL or not is_one_label:
        return np.zeros(len(votes.items), dtype=bool)
    is_usual = shares(votes.counts).mean(axis=0) >= USUAL_SHARE
    return np.asarray((votes.sizes == 1) & (votes.counts @ is_usual > 0))
