"""How an annotator worked: their pace, repeats and pre-labels."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import Floats, Ints, cross_tabulate, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import MIN_JUDGED_VOTES, Pace


@dataclass(frozen=True)
class Consistency:
    """How often a person's repeated answer to an item was the same as the one before."""

    repeats: int
    same: int
    share: float


class WorkPatterns:
    """What is known of each vote besides its label. `rows` are the places of one person's votes."""

    def __init__(self, votes: Votes) -> None:
        details = votes.details
        self._seconds = timed_seconds(details["lead_time"]) if "lead_time" in details else None
        self._relative = None if self._seconds is None else _relative_times(votes, self._seconds)
        self._origin = details["origin"].to_numpy() if "origin" in details else None
        annotator, was_same = votes.repeated.T
        self._repeats = cross_tabulate(annotator, was_same, (len(votes.annotators), 2))

    def pace(self, rows: Ints) -> Pace | None:
        if self._seconds is None or self._relative is None:
            return None
        seconds = _finite(self._seconds[rows])
        relative = _finite(self._relative[rows])
        if not len(seconds):
            return None
        can_compare = len(relative) * 2 >= min(len(seconds), MIN_JUDGED_VOTES)
        return Pace(
            timed=len(seconds),
            median_seconds=float(np.median(seconds)),
            relative=float(np.median(relative)) if can_compare else None,
        )

    def consistency(self, annotator: int) -> Consistency | None:
        changed, same = map(int, self._repeats[annotator])
        repeats = changed + same
        return Consistency(repeats, same, same / repeats) if repeats else None

    def kept_prelabels(self, rows: Ints) -> float | None:
        """Of the votes that began from a pre-label, the share that kept it."""
        if self._origin is None:
            return None
        kept = np.count_nonzero(self._origin[rows] == "prediction")
        changed = np.count_nonzero(self._origin[rows] == "prediction-changed")
        return float(kept / (kept + changed)) if kept + changed else None


def timed_seconds(lead_times: "pd.Series[Any]") -> Floats:
    """NaN where a vote was not timed."""
    seconds = pd.to_numeric(lead_times, errors="coerce").to_numpy(dtype=float)
    return np.where(np.isfinite(seconds) & (seconds > 0), seconds, np.nan)


def _relative_times(votes: Votes, seconds: Floats) -> Floats:
    """Each vote's time ÷ the geometric mean of the times of the item's other votes."""

    def sum_of_the_others(values: Floats) -> Floats:
        return np.bincount(votes.item, values)[votes.item] - values

    is_timed = np.isfinite(seconds)
    logs = np.log(np.where(is_timed, seconds, 1.0))
    return seconds / np.exp(
        divide(sum_of_the_others(logs), sum_of_the_others(is_timed.astype(float)))
    )


def _finite(values: Floats) -> Floats:
    return values[np.isfinite(values)]
