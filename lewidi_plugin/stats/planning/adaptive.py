"""The adaptive rule: an item gets votes until they settle it."""

import numpy as np

from lewidi_plugin.data.arrays import Floats, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.certainty import chance_to_stand
from lewidi_plugin.stats.planning.sampling import lots

#: A majority with this certainty settles an item.
SETTLING_CERTAINTY = 0.8
#: On fewer items, the rates of the labels are too unsure for one vote to settle anything.
MIN_ITEMS_FOR_ONE_VOTE = 100

#: Whatever their votes say, these shares of the items get two votes, and all their votes.
SECOND_VOTE_CHANCE = 0.3
ALL_VOTES_CHANCE = 0.025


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
    is_one_label = votes.are_labels and not votes.label_set.is_multiple
    if not is_one_label or len(votes.items) < MIN_ITEMS_FOR_ONE_VOTE:
        least = max(least, 2)
    is_open = votes.sizes < least
    for part in votes.ungrouped().decisions:
        # Two columns of zeros stand in where there are fewer than two labels.
        runner_up, leader = np.sort(np.pad(part.votes.counts, ((0, 0), (2, 0))), axis=1).T[-2:]
        can_be_caught = leader - runner_up <= most - part.votes.sizes
        is_unsure = (chance_to_stand(part) < SETTLING_CERTAINTY) | (leader == runner_up)
        is_open[part.item[can_be_caught & is_unsure]] = True
    for group in votes.by_group.values():
        is_open |= group.sizes == 0
    return np.asarray(is_open & _has_room(votes, most))


def chance_by_lot(votes: Votes, most: int) -> Floats:
    """For an item whose lot asks for another vote, the share of all lots that do. Otherwise 0."""
    chances = np.where(votes.sizes == 1, SECOND_VOTE_CHANCE, ALL_VOTES_CHANCE)
    return np.where((lots(votes.seeds) < chances) & _has_room(votes, most), chances, 0.0)


def wants_a_vote(votes: Votes, most: int, least: int) -> Mask:
    return needs_another_vote(votes, most, least) | (chance_by_lot(votes, most) > 0)


def _has_room(votes: Votes, most: int) -> Mask:
    return (votes.sizes < most) & ~votes.is_ruled
