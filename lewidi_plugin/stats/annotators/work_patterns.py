"""How an annotator worked: their pace, check items, repeats and pre-labels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, cross_tabulate, divide
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import MIN_VOTES, Checks, Pace


@dataclass(frozen=True)
class Consistency:
    repeats: int
    same: int
    share: float


class Habits:
    """What is known of each vote besides its label, read for one person's rows at a time."""

    def __init__(self, votes: Votes) -> None:
        self._votes = votes
        details = votes.details
        self._times = _times(votes) if "lead_time" in details else None
        self._origin = details["origin"].to_numpy() if "origin" in details else None
        self._right = votes.check[votes.item]
        if "ground_truth" in details:
            # Whoever set the right answer is not tested on it.
            self._right[details["ground_truth"].eq(True).to_numpy()] = MISSING
        who, same = votes.repeated.T
        self._repeats = cross_tabulate(who, same, (len(votes.annotators), 2))

    def pace(self, rows: Ints) -> Pace | None:
        if self._times is None:
            return None
        seconds, relative = (v[rows][np.isfinite(v[rows])] for v in self._times)
        if not len(seconds):
            return None
        compared = len(relative) * 2 >= min(len(seconds), MIN_VOTES)
        ratio = float(np.median(relative)) if compared else None
        return Pace(len(seconds), float(np.median(seconds)), ratio)

    def checks(self, rows: Ints, rates: Floats) -> Checks | None:
        rows = rows[self._right[rows] != MISSING]
        if not len(rows):
            return None
        correct = int(np.count_nonzero(self._votes.label[rows] == self._right[rows]))
        return Checks(
            len(rows), correct, correct / len(rows), float(rates[self._right[rows]].mean())
        )

    def consistency(self, annotator: int) -> Consistency | None:
        changed, same = map(int, self._repeats[annotator])
        return (
            Consistency(changed + same, same, same / (changed + same)) if changed + same else None
        )

    def kept_prelabels(self, rows: Ints) -> float | None:
        if self._origin is None:
            return None
        kept, changed = (
            np.sum(self._origin[rows] == o) for o in ("prediction", "prediction-changed")
        )
        return float(kept / (kept + changed)) if kept + changed else None


def _times(votes: Votes) -> tuple[Floats, Floats]:
    """Each vote's seconds, and their ratio to the geometric mean of the item's other votes'."""
    seconds = pd.to_numeric(votes.details["lead_time"], errors="coerce").to_numpy(dtype=float)
    timed = np.isfinite(seconds) & (seconds > 0)
    logs = np.log(np.where(timed, seconds, 1.0))
    total, count = (np.bincount(votes.item, v)[votes.item] - v for v in (logs, timed.astype(float)))
    seconds = np.where(timed, seconds, np.nan)
    return seconds, seconds / np.exp(divide(total, count))
