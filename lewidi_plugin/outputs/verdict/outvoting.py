"""Which group or person the majority vote goes against most often."""

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, divide
from lewidi_plugin.errors import counted
from lewidi_plugin.outputs.wording import quoted
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.results import Analysis

#: A person or group with fewer votes is not named as outvoted most, unless nobody has more.
MIN_VOTES_TO_NAME = 20
#: How often someone may be named in a team where all are outvoted alike.
FALSE_NAMING = 0.05


def about_outvoting(analysis: Analysis) -> list[str]:
    if len(analysis.groups) > 1:
        return _outvoted_group(analysis)
    return [_outvoted_person(analysis)]


def _outvoted_group(analysis: Analysis) -> list[str]:
    groups = analysis.groups
    voted_on = np.array(
        [group.coverage * len(analysis.votes.items) for group in groups.values()]
    ).round()
    lost = np.array([group.overruled[MAJORITY_SCHEME] for group in groups.values()])
    most = _highest_rate(lost, voted_on)
    if not lost.any():
        return ["The majority vote overrules no group."]
    name = list(groups)[most]
    when_balanced = groups[name].overruled[BALANCED_SCHEME]
    ties = int(analysis.balanced.tied.sum())
    sentence = (
        f"The majority vote overrules {quoted(name)} most: on {counted(int(lost[most]), 'item')}, "
        f"{lost[most] / voted_on[most]:.0%} of those it voted on."
    )
    if not analysis.withheld:
        sentence += (
            f" With the groups balanced, that is {counted(when_balanced, 'item')}, and "
            f"{counted(ties, 'tie')}."
        )
    return [sentence, *(one.message for one in analysis.warnings if one.kind == "sides_with_group")]


def _outvoted_person(analysis: Analysis) -> str:
    votes = analysis.votes
    is_named = votes.annotator != MISSING
    if not is_named.any():
        return "The source does not say who gave which vote."
    if votes.sizes.max() <= 2:
        return "Nobody can be, with at most two votes on an item. Where they differ, it is a tie."
    winner = sole_leader(votes.counts)[votes.item]
    is_lost = (winner != MISSING) & (winner != votes.label)
    cast = np.bincount(votes.annotator[is_named]).astype(float)
    lost = np.bincount(votes.annotator[is_named], is_lost[is_named]).astype(float)
    if not lost.any():
        return "Nobody is outvoted so far."
    most, overall = _highest_rate(lost, cast), lost.sum() / cast.sum()
    # The chance of losing this often at the team's rate, for whoever loses most often.
    chance = scipy.special.bdtrc(int(lost[most]) - 1, int(cast[most]), overall) * len(cast)
    if chance > FALSE_NAMING:
        return f"Nobody clearly more than the others: {overall:.0%} of all votes are outvoted."
    name = votes.annotators[most]
    meaning = "That alone is no sign of poor work: it can be a point of view."
    if analysis.annotators[name].flags:
        meaning = "Their work also shows signs of carelessness."
    return (
        f"{quoted(name)} is outvoted most, on {lost[most] / cast[most]:.0%} of their "
        f"{counted(int(cast[most]), 'vote')}, against {overall:.0%} overall. {meaning}"
    )


def _highest_rate(lost: Floats, cast: Floats) -> int:
    """Among those who lost any, and have enough votes if one of them has."""
    has_enough = cast >= min(MIN_VOTES_TO_NAME, cast[lost > 0].max(initial=1))
    return int(np.where(has_enough, divide(lost, cast, 0.0), 0).argmax())
