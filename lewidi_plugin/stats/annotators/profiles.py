"""A profile of each annotator: what they gave, how it compares, and how they worked."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lewidi_plugin.data.annotators import Role
from lewidi_plugin.data.arrays import MISSING, Floats, Ints, named_values
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.stats.annotators.carelessness import (
    MIN_JUDGED_VOTES,
    SIGNIFICANCE,
    Checks,
    Conduct,
    Favourite,
    Flag,
    Kappa,
    Pace,
    carelessness_flags,
    notes_on,
)
from lewidi_plugin.stats.annotators.checks import CheckResults
from lewidi_plugin.stats.annotators.comparison import Association, Comparison
from lewidi_plugin.stats.annotators.work_patterns import Consistency, WorkPatterns
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates

#: The test loses its power on more labels, so they are merged for it.
MAX_TESTED_LABELS = 8
MAX_TESTED_COLLEAGUES = 10
MIN_TESTED_ITEMS = 10

MAX_CONFUSION_LABELS = 100


class IndependenceTests:
    def __init__(self, votes: Votes) -> None:
        self._votes = votes
        self._merged_label = _merged_labels(votes)

    def association(self, comparison: Comparison) -> Association:
        if len(comparison) < MIN_TESTED_ITEMS:
            return Association(len(comparison))
        if self._merged_label is not None:
            others = comparison.others @ np.eye(MAX_TESTED_LABELS)[self._merged_label]
            comparison = Comparison(comparison.item, self._merged_label[comparison.own], others)
        return comparison.association()

    def follows_items(
        self, own_votes: Ints, with_all: Association, group: Comparison | None
    ) -> bool:
        """Whether the labels depend on those of all colleagues, of the own group or of anyone.

        `own_votes` are the places of the person's votes.
        """
        if with_all.p_value < SIGNIFICANCE:
            return True
        if group is not None and self.association(group).p_value < SIGNIFICANCE:
            return True
        return len(own_votes) >= MIN_JUDGED_VOTES and self._follows_a_colleague(own_votes)

    def _follows_a_colleague(self, own_votes: Ints) -> bool:
        """Opposite views cancel out when pooled, so the closest colleagues are tried singly."""
        votes = self._votes
        mine, theirs = self._votes_on_the_same_items(own_votes)
        colleague = votes.annotator[theirs]
        is_colleague = (colleague != MISSING) & (colleague != votes.annotator[own_votes[0]])
        shared = np.bincount(colleague[is_colleague])
        closest = np.argsort(-shared)[:MAX_TESTED_COLLEAGUES]
        closest = closest[shared[closest] >= MIN_JUDGED_VOTES]
        for one in closest:
            rows = mine[colleague == one]
            given = np.equal.outer(votes.label[theirs[colleague == one]], range(len(votes.labels)))
            pair = Comparison(votes.item[rows], votes.label[rows], given.astype(float))
            if self.association(pair).p_value < SIGNIFICANCE / len(closest):
                return True
        return False

    def _votes_on_the_same_items(self, own_votes: Ints) -> tuple[Ints, Ints]:
        """Each of these votes beside every vote on its item, as two lists of places."""
        items = self._votes.item[own_votes]
        starts = self._votes.starts[items]
        sizes = self._votes.starts[items + 1] - starts
        place_on_item = np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        return np.repeat(own_votes, sizes), np.repeat(starts, sizes) + place_on_item


def _merged_labels(votes: Votes) -> Ints | None:
    """Each label's code among fewer: equally filled ranges of a scale, or the most frequent labels
    and the rest. None if they are few enough."""
    totals = votes.counts.sum(axis=0)
    if len(totals) <= MAX_TESTED_LABELS:
        return None
    if votes.label_set.is_ordered:
        mid_ranks = np.cumsum(totals) - totals / 2
        rank = (mid_ranks / totals.sum() * MAX_TESTED_LABELS).astype(int)
    else:
        rank = np.argsort(np.argsort(-totals, kind="stable"))
    merged: Ints = np.minimum(rank, MAX_TESTED_LABELS - 1)
    return merged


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
    """Describe each annotator, and flag signs of carelessness.

    Parameters
    ----------
    votes : Votes
    bootstrap : Bootstrap

    Returns
    -------
    dict of str to Profile
        By name, in the order of `votes.annotators`.
    """
    people = votes.team.with_role(Role.PERSON)
    if not people:
        return {}
    rows_of = votes_by_annotator(votes)
    group_sizes = Counter(person.group for person in people)
    patterns, checks = WorkPatterns(votes), CheckResults.of_labels(votes)
    tests = IndependenceTests(votes)
    numbers = votes.label_set.numbers if votes.label_set.is_ordered else None
    kappas_with_others, kappas_with_group = _Kappas(numbers), _Kappas(numbers)
    rates, confusions, conducts = [], [], []
    for person, rows in zip(people, rows_of, strict=True):
        item, label = votes.item[rows], votes.label[rows]
        own_rates = np.bincount(label, minlength=len(votes.labels)) / len(rows)
        others = Comparison.of(item, label, votes.counts)
        kappa = kappas_with_others.add(others)
        group = None
        if person.group is not None:
            group = Comparison.of(item, label, votes.by_group[person.group].counts)
            kappas_with_group.add(group)
        peers = group if group is not None and len(group) else others
        association = tests.association(others)
        conduct = Conduct(
            votes=len(rows),
            favourite=_favourite(own_rates, peers, votes.labels),
            with_others=kappa,
            follows_items=tests.follows_items(rows, association, group),
            pace=patterns.pace(rows),
            checks=checks.of_person(rows, own_rates),
            alone_in_group=person.group is not None and group_sizes[person.group] == 1,
        )
        conducts.append(conduct)
        rates.append(named_values(votes.labels, own_rates))
        confusions.append(_confusion(others, votes.labels))

    with_others = kappas_with_others.estimates(bootstrap, nobody="no colleague")
    with_group = [Estimate(None, why="there are no groups")] * len(people)
    if votes.team.groups:
        with_group = kappas_with_group.estimates(bootstrap, nobody="no other member of the group")
    typical = _typical_kappas([conduct.with_others for conduct in conducts])
    judged = sum(conduct.votes >= MIN_JUDGED_VOTES for conduct in conducts)
    return {
        person.name: Profile(
            votes=conducts[code].votes,
            group=person.group,
            label_rates=rates[code],
            confusion=confusions[code],
            kappa_with_others=with_others[code],
            kappa_with_group=with_group[code],
            consistency=patterns.consistency(code),
            checks=conducts[code].checks,
            time=conducts[code].pace,
            kept_prelabels=patterns.kept_prelabels(rows_of[code]),
            flags=carelessness_flags(conducts[code], typical[code], judged),
            notes=notes_on(conducts[code]),
        )
        for code, person in enumerate(people)
    }


class _Kappas:
    """Collects one kappa for each annotator, to bootstrap all their intervals at once."""

    def __init__(self, numbers: Floats | None) -> None:
        # In standard units, so that no sum of squares loses its digits.
        self._numbers = (
            None if numbers is None else (numbers - numbers.mean()) / (numbers.std() or 1)
        )
        self._values: list[float] = []
        self._items: list[Ints] = []
        self._influences: list[Floats] = []

    def add(self, comparison: Comparison) -> Kappa:
        value, influence = comparison.kappa(self._numbers)
        self._values.append(value)
        self._items.append(comparison.item)
        self._influences.append(influence)
        items = len(comparison)
        unusual = items * (1 - comparison.others_rates.max())
        return Kappa(value, float(influence @ influence * items), items, unusual)

    def estimates(self, bootstrap: Bootstrap, nobody: str) -> list[Estimate]:
        """A replicate is the value plus the influences of the items that were drawn."""
        sizes = np.array([len(items) for items in self._items])
        person = np.repeat(np.arange(len(sizes)), sizes)
        changes = bootstrap.totals(
            np.concatenate(self._items), person, len(sizes), np.concatenate(self._influences)
        )
        changes[:, 0] = 0
        found = estimates(np.array(self._values)[:, None] + changes, sizes, "only one label given")
        alone = Estimate(None, why=f"{nobody} shares an item")
        return [result if size else alone for result, size in zip(found, sizes, strict=True)]


def votes_by_annotator(votes: Votes) -> Sequence[Ints]:
    order = np.argsort(votes.annotator, kind="stable")
    starts = np.searchsorted(votes.annotator[order], np.arange(len(votes.annotators)))
    _of_deleted_users, *of_people = np.split(order, starts)
    return of_people


def _favourite(rates: Floats, peers: Comparison, labels: Sequence[str]) -> Favourite:
    code = int(rates.argmax())
    return Favourite(
        label=labels[code],
        share=float(rates[code]),
        peers_share=float(peers.others_rates[code]),
        shared_items=len(peers),
    )


def _confusion(others: Comparison, labels: Sequence[str]) -> dict[str, dict[str, float]] | None:
    if len(labels) > MAX_CONFUSION_LABELS:
        return None
    rows = zip(labels, others.table, strict=True)
    return {theirs: named_values(labels, row) for theirs, row in rows if row.any()}


def _typical_kappas(kappas: Sequence[Kappa]) -> Sequence[Kappa | None]:
    """For each person, the upper median of the other people's."""
    judged = [one for one in kappas if one.items >= MIN_JUDGED_VOTES and np.isfinite(one.value)]
    ranked = sorted(judged, key=lambda one: one.value)
    if len(ranked) < 2:
        return [None] * len(kappas)
    middle = (len(ranked) - 1) // 2
    # Leaving out someone from the lower half moves the middle up by one.
    return [ranked[middle + (one.value <= ranked[middle].value)] for one in kappas]
