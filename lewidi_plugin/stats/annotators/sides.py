"""In a choice between two, whether someone just favours the left or the right."""

from dataclasses import dataclass

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Mask
from lewidi_plugin.data.labels import SIDES
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution, counted
from lewidi_plugin.stats.annotators.comparison import Comparison
from lewidi_plugin.stats.annotators.profiles import votes_by_annotator
from lewidi_plugin.stats.bootstrap import margin_of_mean
from lewidi_plugin.stats.claims import FALSE_CLAIMS, Claim

MIN_SHARED_ITEMS = 20


@dataclass(frozen=True)
class SidePreference:
    shared_items: int
    #: How often they chose the left on those items, and how often their colleagues did.
    left: float
    colleagues_left: float
    #: The side, if they choose it beyond chance more than half the time and more than colleagues.
    favours: str | None


def side_preferences(votes: Votes) -> dict[str, SidePreference] | None:
    """By person, for those who share an item. None unless the labels are the two sides.

    The better of two can stand on the left more often, so a person is compared with colleagues on
    the same items, by a paired t-test. A binomial test against one half must agree, so that of two
    people who differ, the even-handed one is not named.
    """
    if sorted(votes.labels) != list(SIDES) or votes.label_set.is_multiple:
        return None
    left = votes.labels.index(SIDES[0])
    found = {}
    for name, rows in zip(votes.annotators, votes_by_annotator(votes), strict=True):
        shared = Comparison.of(votes.item[rows], votes.label[rows], votes.counts)
        if not len(shared):
            continue
        is_left = shared.own == left
        found[name] = SidePreference(
            shared_items=len(shared),
            left=float(is_left.mean()),
            colleagues_left=float(shared.others_rates[left]),
            favours=_favoured(
                is_left, shared.others[:, left], FALSE_CLAIMS / len(votes.annotators)
            ),
        )
    return found


def about_sides(preferences: dict[str, SidePreference] | None) -> list[Caution]:
    cautions = []
    for name, own in (preferences or {}).items():
        if own.favours:
            shares = np.array([own.left, own.colleagues_left])
            share, theirs = shares if own.favours == SIDES[0] else 1 - shares
            message = (
                f"{name!r} favours the {own.favours}: they chose it on {share:.0%} of "
                f"{counted(own.shared_items, 'item')}, and their colleagues on {theirs:.0%}."
            )
            cautions.append(Caution("favours_side", Claim(message, "favours_side", [name])))
    return cautions


def _favoured(is_left: Mask, colleagues_left: Floats, level: float) -> str | None:
    items, differences = len(is_left), is_left - colleagues_left
    if items < MIN_SHARED_ITEMS:
        return None
    side, chosen = (SIDES[0], is_left) if differences.mean() > 0 else (SIDES[1], ~is_left)
    margin = margin_of_mean(differences, level / 2)
    beyond_half = scipy.special.bdtrc(int(chosen.sum()) - 1, items, 0.5) < level / 2
    return side if beyond_half and abs(differences.mean()) > margin else None
