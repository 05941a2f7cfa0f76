"""How far a plan has been carried out, and how long votes take."""

from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.work_patterns import timed_seconds
from lewidi_plugin.stats.planning.foresight import votes_of_group
from lewidi_plugin.stats.planning.plans import Plan

#: A vote that took longer than this many typical ones was a tab left open.
_LONGEST_VOTE = 10
_MIN_TIMED_VOTES = 10


@dataclass(frozen=True)
class PlanArrays:
    """Those of a plan's items that the votes still have."""

    item: Ints
    chance: Floats
    votes_before: Floats

    @classmethod
    def of(cls, plan: Plan, votes: Votes) -> "PlanArrays":
        code_of = {item: code for code, item in enumerate(votes.items)}
        known = {code_of.get(one.id, MISSING): one for one in plan.items}
        known.pop(MISSING, None)
        return cls(
            item=np.array(list(known), dtype=int),
            chance=np.array([one.chance for one in known.values()], dtype=float),
            votes_before=np.array([one.votes for one in known.values()], dtype=float),
        )


@dataclass(frozen=True)
class Progress:
    #: The group that it is for, if any.
    group: str | None
    planned: int
    done: int
    #: Items for a group that someone else voted on, and that are closed again.
    taken: list[str]
    waiting: list[str]


def progress(plan: Plan, votes: Votes) -> Progress:
    planned = PlanArrays.of(plan, votes)
    has_gained = votes.sizes[planned.item] > planned.votes_before
    is_done = has_gained
    if plan.group is not None:
        is_done = votes_of_group(votes, plan.group).sizes[planned.item] > 0
    is_taken = ~is_done & has_gained & votes.closed[planned.item]
    return Progress(
        group=plan.group,
        planned=len(planned.item),
        done=int(is_done.sum()),
        taken=[votes.items[item] for item in planned.item[is_taken].tolist()],
        waiting=[votes.items[item] for item in planned.item[~is_done & ~is_taken].tolist()],
    )


def seconds_a_vote(votes: Votes, group: str | None) -> float | None:
    """The group's mean if it has enough timed votes, or else the team's. None without times."""
    for own in [votes_of_group(votes, group), votes] if group else [votes]:
        if "lead_time" in own.details:
            seconds = timed_seconds(own.details["lead_time"])
            seconds = seconds[np.isfinite(seconds)]
            if len(seconds) >= (1 if own is votes else _MIN_TIMED_VOTES):
                return float(seconds.clip(max=_LONGEST_VOTE * np.median(seconds)).mean())
    return None
