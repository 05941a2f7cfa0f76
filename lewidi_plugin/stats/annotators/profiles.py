"""A profile of each annotator: what they gave, how it compares, and how they worked."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, named_values
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import (
    MIN_VOTES,
    Checks,
    Conduct,
    Favourite,
    Flag,
    Pace,
    judge,
)
from lewidi_plugin.stats.annotators.comparison import Comparison
from lewidi_plugin.stats.annotators.independence_tests import Links
from lewidi_plugin.stats.annotators.work_patterns import Consistency, Habits
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates

MAX_CONFUSION_LABELS = 100


@dataclass(frozen=True)
class Profile:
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


def profiles(votes: Votes, bootstrap: Bootstrap) -> dict[str, Profile]:
    if not votes.annotators:
        return {}
    team, by_group = votes.team, votes.by_group
    order = np.argsort(votes.annotator, kind="stable")
    starts = np.searchsorted(votes.annotator[order], np.arange(len(votes.annotators)))
    rows_of = np.split(order, starts)[1:]
    group_of = [row.group or "" for row in team.rows]
    group_sizes = np.bincount(team.group_codes[:MISSING])[team.group_codes[:MISSING]]
    habits, links = Habits(votes), Links(votes, rows_of)
    with_others, with_group = _Kappas(), _Kappas()
    conducts, rates, confusions = [], [], []
    for code, rows in enumerate(rows_of):
        item, label = votes.item[rows], votes.label[rows]
        others = peers = Comparison.of(item, label, votes.counts)
        if bool(team.groups):
            peers = Comparison.of(item, label, by_group[group_of[code]].counts)
            with_group.add(peers)
        with_others.add(others)
        rates.append(np.bincount(label, minlength=len(votes.labels)) / len(rows))
        confusions.append(_confusion(others, votes.labels))
        pooled = links.association(others)
        conducts.append(
            Conduct(
                votes=len(rows),
                favourite=_favourite(rates[-1], peers if len(peers) else others, votes.labels),
                with_others=pooled,
                follows_items=links.follows_items(
                    code, pooled, peers if bool(team.groups) else None
                ),
                pace=habits.pace(rows),
                checks=habits.checks(rows, rates[-1]),
                alone_in_group=bool(team.groups) and group_sizes[code] == 1,
            )
        )

    among_all = with_others.estimates(bootstrap, "no colleague")
    among_peers = [Estimate(None, why="there are no groups")] * len(rows_of)
    if bool(team.groups):
        among_peers = with_group.estimates(bootstrap, "no other member of the group")
    typical = _typical_strengths(conducts)
    return {
        name: Profile(
            conduct.votes,
            group_of[code] if bool(team.groups) else None,
            named_values(votes.labels, rates[code]),
            confusions[code],
            among_all[code],
            among_peers[code],
            habits.consistency(code),
            conduct.checks,
            conduct.pace,
            habits.kept_prelabels(rows_of[code]),
            *judge(conduct, typical[code]),
        )
        for code, (name, conduct) in enumerate(zip(votes.annotators, conducts, strict=True))
    }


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
