"""Whether pre-labels sway people: a randomised comparison of shown and blind tasks."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, distinct, divide
from lewidi_plugin.data.labels import as_answer
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.bootstrap import Z_95, Bootstrap, Estimate

#: The shown tasks and the blind tasks that an interval needs, each.
MIN_TASKS_PER_ARM = 5


@dataclass(frozen=True)
class PrelabelRecord:
    task: int
    control: str
    #: As the control's kind writes it.
    label: Any
    model: str
    #: Whether it was withheld, and what the chance of that was.
    blind: bool
    blind_chance: float
    #: The task's highest annotation id at the time. Votes up to it came too early to be swayed.
    after_annotation: int


#: Stands in for an item that was not in the draw. Every vote on it counts as too early.
_NOT_DRAWN = PrelabelRecord(
    task=0,
    control="",
    label="",
    model="",
    blind=False,
    blind_chance=0.5,
    after_annotation=2**63 - 1,
)


@dataclass(frozen=True)
class Arm:
    tasks: int
    votes: int
    #: The share of the votes that equal the pre-label.
    match: float | None


@dataclass(frozen=True)
class Effect:
    shown: Arm
    blind: Arm
    #: The match where the pre-label was shown, less that where it was not.
    effect: Estimate


@dataclass(frozen=True)
class Anchoring:
    overall: Effect
    groups: dict[str, Effect]
    annotators: dict[str, Effect]
    #: Agreement among the votes that were cast blind, and among those cast on a pre-label.
    blind_agreement: dict[str, Estimate]
    shown_agreement: dict[str, Estimate]


def _are_the_label(votes: Votes, prelabels: Mapping[str, Any]) -> Mask:
    given = (as_answer(prelabels.get(item, "")) for item in votes.items)
    return np.asarray(votes.label == np.array(votes.label_set.codes(given))[votes.item])


def _of_labels(votes: Votes) -> dict[str, Estimate]:
    return SharedItems(votes, Bootstrap(votes)).agreement()


def measure_anchoring(
    votes: Votes,
    records: Iterable[PrelabelRecord],
    matches: Callable[[Votes, Mapping[str, Any]], Mask] = _are_the_label,
    agreement: Callable[[Votes], dict[str, Estimate]] = _of_labels,
) -> Anchoring | None:
    """How much more often votes equal a pre-label when it is shown than when it is withheld.

    Tasks weigh by 1 ÷ their chance of being shown or blind. Otherwise a change of `blind_fraction`
    while the model improves would look like an effect.

    Parameters
    ----------
    votes : Votes
        Of a live project, with each vote's annotation id and origin.
    records : iterable of PrelabelRecord
    matches : callable, optional
        For answers that are no labels: which votes equal their item's pre-label.
    agreement : callable, optional
        For those too: the agreement among some votes.

    Returns
    -------
    Anchoring or None
        None unless chance decided for some task with votes whether its pre-label was shown.

    References
    ----------
    Newcombe (1998), for the interval of a difference of two shares.
    """
    drawn = {
        str(one.task): one
        for one in records
        if one.control == votes.name and 0 < one.blind_chance < 1
    }
    of_item = [drawn.get(item, _NOT_DRAWN) for item in votes.items]
    is_blind = np.array([record.blind for record in of_item], dtype=bool)
    votes = votes.where(_could_be_swayed(votes, of_item, is_blind))
    if not len(votes):
        return None
    trial = _Trial(
        item=votes.item,
        matches=matches(votes, {item: one.label for item, one in drawn.items()}),
        is_blind=is_blind,
        blind_chance=np.array([record.blind_chance for record in of_item]),
    )

    group = votes.team.group_codes[votes.annotator]
    people = np.unique(votes.annotator[votes.annotator != MISSING])
    return Anchoring(
        overall=trial.effect(np.ones(len(votes), dtype=bool)),
        groups={name: trial.effect(group == code) for code, name in enumerate(votes.team.groups)},
        annotators={
            votes.annotators[code]: trial.effect(votes.annotator == code) for code in people
        },
        blind_agreement=agreement(votes.where(is_blind[votes.item])),
        shown_agreement=agreement(votes.where(~is_blind[votes.item])),
    )


def _could_be_swayed(votes: Votes, of_item: Sequence[PrelabelRecord], is_blind: Mask) -> Mask:
    """The votes that came after their task's draw, where that draw was kept to."""
    annotation = pd.to_numeric(votes.details["annotation_id"]).to_numpy(np.int64)
    drawn_after = np.array([record.after_annotation for record in of_item], dtype=np.int64)
    # A result that began as a prediction shows that the task was not blind after all.
    prefilled = votes.details["origin"].astype(str).str.startswith("prediction").to_numpy(bool)
    is_spoilt = is_blind & (np.bincount(votes.item, prefilled, len(of_item)) > 0)
    return (annotation > drawn_after[votes.item]) & ~is_spoilt[votes.item]


@dataclass(frozen=True)
class _MeasuredArm:
    arm: Arm
    #: How far its interval reaches below and above its match.
    below: float = 0.0
    above: float = 0.0


@dataclass(frozen=True)
class _Trial:
    #: For each vote.
    item: Ints
    matches: Mask
    #: For each item.
    is_blind: Mask
    blind_chance: Floats

    def effect(self, chosen_votes: Mask) -> Effect:
        on_blind = self.is_blind[self.item]
        shown = self._measure(chosen_votes & ~on_blind, 1 - self.blind_chance)
        blind = self._measure(chosen_votes & on_blind, self.blind_chance)
        if shown.arm.match is None or blind.arm.match is None:
            return Effect(
                shown.arm,
                blind.arm,
                Estimate(None, why="it needs tasks with a pre-label and tasks without"),
            )
        gap = shown.arm.match - blind.arm.match
        if min(shown.arm.tasks, blind.arm.tasks) < MIN_TASKS_PER_ARM:
            return Effect(shown.arm, blind.arm, Estimate(gap, why="too few items for an interval"))
        low = gap - math.hypot(shown.below, blind.above)
        high = gap + math.hypot(shown.above, blind.below)
        return Effect(shown.arm, blind.arm, Estimate(gap, low, high))

    def _measure(self, chosen_votes: Mask, chance: Floats) -> _MeasuredArm:
        items, task = distinct(self.item[chosen_votes])
        tasks, votes = len(items), len(task)
        if not tasks:
            return _MeasuredArm(Arm(tasks=0, votes=0, match=None))
        weights = np.bincount(task) / chance[items]
        hits = np.bincount(task, self.matches[chosen_votes]) / chance[items]
        match = float(hits.sum() / weights.sum())
        # Votes on one task are alike, so the variance is taken over tasks. It then tells how many
        # independent votes these are worth.
        spread = ((hits - match * weights) ** 2).sum() / weights.sum() ** 2
        variance = round(spread * tasks / max(tasks - 1, 1), 15)
        effective_votes = min(float(divide(match * (1 - match), variance, tasks)), votes)
        low, high = _wilson_interval(match, effective_votes)
        return _MeasuredArm(Arm(tasks, votes, match), below=match - low, above=high - match)


def _wilson_interval(share: float, size: float) -> tuple[float, float]:
    shrinkage = 1 + Z_95**2 / size
    centre = (share + Z_95**2 / (2 * size)) / shrinkage
    margin = Z_95 * math.sqrt(abs(share * (1 - share)) / size + (Z_95 / size / 2) ** 2) / shrinkage
    return centre - margin, centre + margin
