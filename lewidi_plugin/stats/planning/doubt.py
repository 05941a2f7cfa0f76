"""How likely more votes are to change an item's majority."""

from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats
from lewidi_plugin.data.votes import Votes


@dataclass(frozen=True, order=True)
class Doubt:
    """Of two, the larger is where one more vote would settle more."""

    chance: float
    #: Minus the number of votes. At equal chances, one more vote moves the item with fewer more.
    fewer_votes: float


WITHOUT_VOTES = Doubt(chance=1.0, fewer_votes=0.0)


def leading_counts(votes: Votes) -> tuple[Floats, Floats]:
    """Each item's votes for the leader and for the runner-up: one column, or one for each
    option."""
    if votes.label_set.is_multiple:
        ticks = votes.counts @ votes.label_set.outcomes
        unticked = votes.sizes[:, None] - ticks
        return np.maximum(ticks, unticked), np.minimum(ticks, unticked)
    # Two columns of zeros stand in where there are fewer than two labels.
    rising = np.sort(np.pad(votes.counts, ((0, 0), (2, 0))), axis=1)
    return rising[:, -1:], rising[:, -2:-1]


def item_doubts(votes: Votes) -> list[Doubt]:
    """For each item, the chance that the runner-up would lead among many more voters.

    With a votes for the leader, b for the runner-up and a flat prior, it is P(Beta(a + 1, b + 1)
    < ½). It counts as 0 where several votes all agree, or a ruling settles the item. A multiple
    choice has the chance of its most doubtful option.

    Parameters
    ----------
    votes : Votes

    Returns
    -------
    list of Doubt
    """
    leader, runner_up = leading_counts(votes)
    is_open = (runner_up > 0) | (votes.sizes[:, None] == 1)
    if votes.rulings:
        is_open &= ~votes.rulings.settles[:, None]
    chances = scipy.special.betainc(leader + 1, runner_up + 1, 0.5) * is_open
    highest = chances.max(axis=1, initial=0).round(9)
    return list(map(Doubt, highest.tolist(), (-votes.sizes).tolist()))
