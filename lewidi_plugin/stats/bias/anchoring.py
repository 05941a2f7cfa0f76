"""Whether pre-labels sway people: a randomised comparison of shown and blind tasks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask, distinct, divide
from lewidi_plugin.data.labels import as_answer
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate

#: The shown tasks and the blind tasks that an interval needs, each.
MIN_TASKS = 5

_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class PrelabelRecord:
    task: int
    control: str
    label: str | list[str]
    model: str
    #: Whether it was withheld, and what the chance of that was.
    blind: bool
    blind_chance: float
    #: The task's highest annotation id at the time. Votes up to it came too early to be swayed.
    after_annotation: int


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


def measure_anchoring(votes: Votes, records: Iterable[PrelabelRecord]) -> Anchoring | None:
    """None unless chance decided for some task with votes whether its pre-label was shown."""
    drawn = {str(r.task): r for r in records if r.control == votes.name and 0 < r.blind_chance < 1}
    absent = PrelabelRecord(0, "", "", "", False, 0.5, 2**63 - 1)
    own = [drawn.get(item, absent) for item in votes.items]
    ids = pd.to_numeric(votes.details["annotation_id"]).to_numpy(np.int64)
    blind = np.array([record.blind for record in own], dtype=bool)
    # A result that began as a prediction shows that the task was not blind after all.
    prefilled = votes.details["origin"].astype(str).str.startswith("prediction").to_numpy(bool)
    spoilt = blind & (np.bincount(votes.item, prefilled, len(own)) > 0)
    after = np.array([record.after_annotation for record in own], dtype=np.int64)
    votes = votes.where((ids > after[votes.item]) & ~spoilt[votes.item])
    if not len(votes):
        return None
    chance = np.array([record.blind_chance for record in own])
    labels = np.array(votes.label_set.codes(as_answer(record.label) for record in own))
    trial = _Trial(votes.item, votes.label == labels[votes.item], blind, chance)

    def agreement(items: Mask) -> dict[str, Estimate]:
        cast = votes.where(items[votes.item])
        return SharedItems(cast, Bootstrap(cast)).agreement()

    group = votes.team.group_codes[votes.annotator]
    return Anchoring(
        trial.effect(np.ones(len(votes), dtype=bool)),
        {name: trial.effect(group == n) for n, name in enumerate(votes.team.groups)},
        {
            votes.annotators[code]: trial.effect(votes.annotator == code)
            for code in np.unique(votes.annotator[votes.annotator != MISSING])
        },
        agreement(blind),
        agreement(~blind),
    )


@dataclass(frozen=True)
class _Trial:
    #: For each vote.
    item: Ints
    matches: Mask
    #: For each item.
    blind: Mask
    chance: Floats

    def effect(self, chosen: Mask) -> Effect:
        """With Newcombe's (1998) interval for the difference of two shares."""
        is_blind = self.blind[self.item]
        shown, shown_low, shown_high = self._arm(chosen & ~is_blind, 1 - self.chance)
        blind, blind_low, blind_high = self._arm(chosen & is_blind, self.chance)
        if shown.match is None or blind.match is None:
            return Effect(shown, blind, Estimate(None, why="it needs shown and blind tasks"))
        gap = shown.match - blind.match
        if min(shown.tasks, blind.tasks) < MIN_TASKS:
            return Effect(shown, blind, Estimate(gap, why="too few items for an interval"))
        below = float(np.hypot(shown.match - shown_low, blind_high - blind.match))
        above = float(np.hypot(shown_high - shown.match, blind.match - blind_low))
        return Effect(shown, blind, Estimate(gap, gap - below, gap + above))

    def _arm(self, chosen: Mask, chance: Floats) -> tuple[Arm, float, float]:
        """The share of matches, with Wilson's bounds at its effective number of votes.

        Tasks weigh by the inverse of their chance of being in this arm. Otherwise a change of
        `blind_fraction` while the model improves would look like an effect.
        """
        items, task = distinct(self.item[chosen])
        if not len(items):
            return Arm(0, 0, None), 0.0, 1.0
        weights = np.bincount(task) / chance[items]
        hits = np.bincount(task, self.matches[chosen]) / chance[items]
        share = float(hits.sum() / weights.sum())
        # Votes on one task are alike, so the variance is taken over tasks.
        spread = ((hits - share * weights) ** 2).sum() / weights.sum() ** 2
        variance = spread * len(items) / max(len(items) - 1, 1)
        effective = divide(share * (1 - share), round(variance, 15), len(items))
        size = min(float(effective), len(task))
        centre = (share + _Z**2 / (2 * size)) / (1 + _Z**2 / size)
        margin = _Z * np.sqrt(abs(share * (1 - share)) / size + (_Z / size / 2) ** 2)
        margin /= 1 + _Z**2 / size
        return Arm(len(items), len(task), share), centre - margin, centre + margin
