"""Chooses which items to label next, from their texts."""

import math
from collections.abc import Sequence

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.stats.planning.planners import RANDOM_SHARE
from lewidi_plugin.stats.planning.plans import PlannedItem, Reason
from lewidi_plugin.stats.planning.sampling import chances_by_size, draw, lots

#: The varied ones are taken from this many times as many of the most doubtful.
SHORTLIST = 3
_MOST_VARIED = 5_000


def choose_new(
    ids: Sequence[str], vectors: Floats, doubts: Floats | None, budget: int, seed: int
) -> list[PlannedItem]:
    """In the order to label them, with the random ones spread evenly between the others.

    Parameters
    ----------
    ids : sequence of str
    vectors : ndarray of shape (n_items, n_columns)
        Near each other for texts that are alike.
    doubts : ndarray of shape (n_items,), optional
        A model's, if there is one.
    budget, seed : int

    Returns
    -------
    list of PlannedItem
    """
    budget = min(budget, len(ids))
    wanted, lot = budget - math.ceil(budget * RANDOM_SHARE), lots(ids, str(seed))
    weights = np.ones(len(ids)) if doubts is None else doubts.round(6) + 1e-6
    shortlist = np.lexsort((lot, -weights))[: SHORTLIST * wanted]
    picked = shortlist[_varied(vectors[shortlist], weights[shortlist], wanted)]
    others = np.setdiff1d(np.arange(len(ids)), picked)
    chances = chances_by_size(np.ones(len(others)), budget - len(picked))
    drawn = draw([ids[one] for one in others], chances, seed)
    reason = Reason.VARIETY if doubts is None else Reason.MODEL_UNSURE
    parts = (
        [PlannedItem(id=ids[one], reason=reason, chance=1.0) for one in picked],
        [
            PlannedItem(id=ids[others[one]], reason=Reason.RANDOM, chance=chances[one])
            for one in drawn
        ],
    )
    turns = [((at + 0.5) / len(part), item) for part in parts for at, item in enumerate(part)]
    return [item for _, item in sorted(turns, key=lambda turn: turn[0])]


def _varied(vectors: Floats, weights: Floats, wanted: int) -> Ints:
    """Each next one has the most weight × distance from the nearest of those before it."""
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors, apart = vectors / lengths.clip(min=1e-9), np.ones(len(vectors))
    chosen = []
    for _ in range(min(wanted, _MOST_VARIED)):
        chosen.append(int((weights * apart).round(6).argmax()))
        apart = np.minimum(apart, (1 - vectors @ vectors[chosen[-1]]).clip(min=0))
        apart[chosen[-1]] = -1
    rest = np.flatnonzero(apart >= 0)[: wanted - len(chosen)]
    return np.concatenate([np.array(chosen, dtype=int), rest])
