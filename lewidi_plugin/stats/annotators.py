"""A profile of each annotator: what they gave, how it compares, and how they worked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lewidi_plugin.arrays import MISSING, Floats, Ints, cross_tabulate, divide
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates
from lewidi_plugin.stats.carelessness import (
    MIN_VOTES,
    Checks,
    Conduct,
    Favourite,
    Flag,
    Pace,
    judge,
)
from lewidi_plugin.stats.comparison import Association, Comparison
from lewidi_plugin.stats.team import Team
from lewidi_plugin.votes import Votes

MAX_CONFUSION_LABELS = 100
#: The test for association loses its power on more labels, so they are merged for it.
MAX_TESTED_LABELS = 8


@dataclass(frozen=True)
class Consistency:
    repeats: int
    same: int
    share: float


@dataclass(frozen=True)
class Annotator:
    votes: int
    group: str | None
    label_rates: dict[str, float]
    #: Colleagues' label → this person's label → items. None beyond 100 labels.
    confusion: dict[str, dict[str, float]] | None
    kappa_with_others: Estimate
    kappa_with_group: Estimate
    consistency: Consistency | None
    checks: Checks | None
    time: Pace | None
    #: Of the votes that began from a pre-label, the share that kept it.
    kept_prelabels: float | None
    flags: list[Flag]
    notes: list[str]


def profiles(
    votes: Votes, team: Team, by_group: Mapping[str, Votes], bootstrap: Bootstrap
) -> dict[str, Annotator]:
    if not votes.annotators:
        return {}
    order = np.argsort(votes.annotator, kind="stable")
    starts = np.searchsorted(votes.annotator[order], np.arange(len(votes.annotators)))
    rows_of = np.split(order, starts)[1:]
    group_of = [team.groups[group] for group in team.group[:MISSING]]
    group_sizes = np.bincount(team.group[:MISSING])[team.group[:MISSING]]
    records = _Records(votes)
    with_others, with_group = _Kappas(), _Kappas()
    conducts, rates, confusions = [], [], []
    for code, rows in enumerate(rows_of):
        item, label = votes.item[rows], votes.label[rows]
        others = peers = Comparison.of(item, label, votes.counts)
        if team.grouped:
            peers = Comparison.of(item, label, by_group[group_of[code]].counts)
            with_group.add(peers)
        with_others.add(others)
        rates.append(np.bincount(label, minlength=len(votes.labels)) / len(rows))
        confusions.append(_confusion(others, votes.labels))
        conducts.append(
            Conduct(
                votes=len(rows),
                favourite=_favourite(rates[-1], peers if len(peers) else others, votes.labels),
                with_others=records.association(others),
                with_group=records.association(peers) if team.grouped else None,
                pace=records.pace(rows),
                checks=records.checks(rows, rates[-1]),
                alone_in_group=team.grouped and group_sizes[code] == 1,
            )
        )

    among_all = with_others.estimates(bootstrap, "no colleague")
    among_peers = [Estimate(None, why="there are no groups")] * len(rows_of)
    if team.grouped:
        among_peers = with_group.estimates(bootstrap, "no other member of the group")
    typical = _typical_strengths(conducts)
    return {
        name: Annotator(
            conduct.votes,
            group_of[code] if team.grouped else None,
            named_values(votes.labels, rates[code]),
            confusions[code],
            among_all[code],
            among_peers[code],
            records.consistency(code),
            conduct.checks,
            conduct.pace,
            records.kept_prelabels(rows_of[code]),
            *judge(conduct, typical[code]),
        )
        for code, (name, conduct) in enumerate(zip(votes.annotators, conducts, strict=True))
    }


def named_values(names: Sequence[str], values: Floats) -> dict[str, float]:
    """The values that are not zero, by name."""
    return {names[code]: float(values[code]) for code in np.flatnonzero(values).tolist()}


class _Kappas:
    """Collects one kappa for each annotator, to bootstrap all their intervals at once."""

    def __init__(self) -> None:
        self._values: list[float] = []
        self._items: list[Ints] = []
        self._influences: list[Floats] = []

    def add(self, comparison: Comparison) -> None:
        value, influence = comparison.kappa()
        self._values.append(value)
        self._items.append(comparison.item)
        self._influences.append(influence)

    def estimates(self, bootstrap: Bootstrap, nobody: str) -> list[Estimate]:
        sizes = np.array([len(items) for items in self._items])
        person = np.repeat(np.arange(len(sizes)), sizes)
        items, influences = np.concatenate(self._items), np.concatenate(self._influences)
        changes = bootstrap.totals(items, person, len(sizes), influences)
        changes[:, 0] = 0
        found = estimates(np.array(self._values)[:, None] + changes, sizes, "only one label given")
        alone = Estimate(None, why=f"{nobody} shares an item")
        return [result if size else alone for result, size in zip(found, sizes, strict=True)]


class _Records:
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
        self._merged = _merged_labels(votes)

    def association(self, comparison: Comparison) -> Association:
        if len(comparison) < 10:
            return Association(len(comparison), 0.0, 0, 1.0)
        if self._merged is not None:
            others = comparison.others @ np.eye(MAX_TESTED_LABELS)[self._merged]
            comparison = Comparison(comparison.item, self._merged[comparison.own], others)
        return comparison.association()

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


def _merged_labels(votes: Votes) -> Ints | None:
    """Fewer labels: equally filled ranges of a scale, or the most frequent labels and the rest."""
    totals = votes.counts.sum(axis=0)
    if len(totals) <= MAX_TESTED_LABELS:
        return None
    if votes.scale == "nominal":
        rank = np.argsort(np.argsort(-totals, kind="stable"))
    else:
        rank = ((np.cumsum(totals) - totals / 2) / totals.sum() * MAX_TESTED_LABELS).astype(int)
    merged: Ints = np.minimum(rank, MAX_TESTED_LABELS - 1)
    return merged


def _favourite(rates: Floats, peers: Comparison, labels: Sequence[str]) -> Favourite:
    code = int(rates.argmax())
    return Favourite(labels[code], float(rates[code]), float(peers.others_rates[code]), len(peers))


def _confusion(others: Comparison, labels: Sequence[str]) -> dict[str, dict[str, float]] | None:
    if len(labels) > MAX_CONFUSION_LABELS:
        return None
    rows = zip(labels, others.table, strict=True)
    return {theirs: named_values(labels, row) for theirs, row in rows if row.any()}


def _typical_strengths(conducts: Sequence[Conduct]) -> list[float]:
    """For each person, the upper median of the other people's association with their colleagues."""
    tests = [conduct.with_others for conduct in conducts]
    ranked = np.sort([test.strength for test in tests if test.items >= MIN_VOTES])
    if len(ranked) < 2:
        return [np.nan] * len(tests)
    middle = (len(ranked) - 1) // 2
    return [ranked[middle + (test.strength <= ranked[middle])] for test in tests]
