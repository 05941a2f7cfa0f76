"""How likely more votes are to change an item's majority."""

from dataclasses import dataclass

import scipy

from lewidi_plugin.data.votes import Votes


@dataclass(frozen=True, order=True)
class Doubt:
    """Of two, the larger is where one more vote would settle more."""

    chance: float
    #: Minus the number of votes. At equal chances, one more vote moves the item with fewer more.
    fewer_votes: float


WITHOUT_VOTES = Doubt(chance=1.0, fewer_votes=0.0)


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
    leader, runner_up = votes.leading_counts
    is_open = (runner_up > 0) | (votes.sizes[:, None] == 1)
    if votes.rulings:
        is_open &= ~votes.rulings.settles[:, None]
    chances = scipy.special.betainc(leader + 1, runner_up + 1, 0.5) * is_open
    highest = chances.max(axis=1, initial=0).round(9)
    return list(map(Doubt, highest.tolist(), (-votes.sizes).tolist()))
