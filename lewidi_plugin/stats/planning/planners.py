"""The three kinds of plan."""

import math
from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints, Mask
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.certainty import certainty
from lewidi_plugin.stats.planning.adaptive import chance_by_lot, needs_another_vote
from lewidi_plugin.stats.planning.foresight import MAX_FORESEEN_LABELS, foresee, votes_of_group
from lewidi_plugin.stats.planning.plans import Plan, PlannedItem, Reason
from lewidi_plugin.stats.planning.sampling import chances_by_size, draw, lots

#: The share of a budget that is spread evenly over all candidates.
RANDOM_SHARE = 0.25


def item_doubts(votes: Votes) -> Floats:
    """For each item, the chance that its majority would not stand.

    It counts as 0 where several votes all agree, or a ruling settles the item. Groups do not
    count, as anyone may give the next vote.
    """
    is_open = ~votes.is_unanimous | (votes.sizes == 1)
    if votes.rulings:
        is_open &= ~votes.rulings.settles
    return np.asarray((1 - certainty(votes.ungrouped())).round(9).clip(min=1e-9) * is_open)


def plan_for_group(
    votes: Votes,
    group: str,
    budget: int,
    is_available: Mask,
    from_text: Floats | None = None,
    seed: int = 0,
) -> Plan:
    """Items for a group that has not voted on them, likelier where its label is hard to foresee.

    How hard that is, is the square of the chance that two draws from the predicted label differ.
    """
    candidates = np.flatnonzero(is_available & (votes_of_group(votes, group).sizes == 0))
    items = []
    if len(candidates):
        doubts = _foreseen_doubts(votes, group, from_text)[candidates]
        sizes = (RANDOM_SHARE + (1 - RANDOM_SHARE) * doubts / doubts.mean()).round(6)
        chances = chances_by_size(sizes, budget)
        drawn = draw(_ids(votes, candidates), chances, seed)
        for place in drawn[np.argsort(-chances[drawn], kind="stable")].tolist():
            reason = Reason.HARD_TO_FORESEE if sizes[place] > 1 else Reason.RANDOM
            items.append(_planned(votes, candidates[place], reason, chances[place]))
    return Plan(control=votes.name, group=group, candidates=len(candidates), items=items)


def plan_for_anyone(votes: Votes, budget: int, is_available: Mask, seed: int = 0) -> Plan:
    """The items whose majority is most in doubt, and some of the others by lot."""
    doubts, lot = item_doubts(votes), lots(votes.items, str(seed))
    candidates = np.flatnonzero(is_available).tolist()
    candidates.sort(key=lambda item: (doubts[item], lot[item]), reverse=True)
    most_in_doubt = candidates[: budget - math.ceil(budget * RANDOM_SHARE)]
    items = [
        _planned(votes, item, Reason.IN_DOUBT, 1.0) for item in most_in_doubt if doubts[item] > 0
    ]
    others = np.array(candidates[len(items) :], dtype=int)
    chances = chances_by_size(np.ones(len(others)), budget - len(items))
    for place in draw(_ids(votes, others), chances, seed).tolist():
        items.append(_planned(votes, others[place], Reason.RANDOM, chances[place]))
    return Plan(control=votes.name, candidates=len(candidates), items=items)


def plan_adaptively(
    votes: Votes, most: int, least: int, is_available: Mask, without_votes: Sequence[str] = ()
) -> Plan:
    """One step of the adaptive rule."""
    unsettled = needs_another_vote(votes, most, least)
    chances = np.where(unsettled, 1.0, chance_by_lot(votes, most)) * is_available
    items = [PlannedItem(id=item, reason=Reason.UNSETTLED, chance=1.0) for item in without_votes]
    for item in np.flatnonzero(chances).tolist():
        reason = Reason.UNSETTLED if unsettled[item] else Reason.RANDOM
        items.append(_planned(votes, item, reason, chances[item]))
    candidates = int(is_available.sum()) + len(without_votes)
    return Plan(control=votes.name, adaptive=most, candidates=candidates, items=items)


def _foreseen_doubts(votes: Votes, group: str, from_text: Floats | None) -> Floats:
    """Equal for all items where the answers are too varied to be foreseen."""
    choice = votes.as_choice
    if choice is None or len(choice.labels) > MAX_FORESEEN_LABELS:
        return np.ones(len(votes.items))
    soft = foresee(choice, group, from_text).soft
    return np.asarray((1 - (soft**2).sum(axis=1)).clip(min=1e-6) ** 2)


def _ids(votes: Votes, items: Ints) -> list[str]:
    return [votes.items[item] for item in items.tolist()]


def _planned(votes: Votes, item: int, reason: Reason, chance: float) -> PlannedItem:
    return PlannedItem(
        id=votes.items[item], reason=reason, chance=float(chance), votes=int(votes.sizes[item])
    )
