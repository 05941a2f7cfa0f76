"""Labels by the value of a data field, and whether the gaps depend on whose labels count."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np
import scipy

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import Labels, leaders
from lewidi_plugin.stats.agreement.groups import own_soft_labels
from lewidi_plugin.stats.bias.contrasts import MIN_ITEMS, Clusters, freedom_between
from lewidi_plugin.stats.bias.gaps import HARD_MAJORITY, MEAN, Breakdown, Gap, Shares, ValueShares
from lewidi_plugin.stats.bootstrap import TAIL, Bootstrap, Estimate, estimates

_NO_VOTE = "there is no vote"

MAX_BREAKDOWN_LABELS = 50
#: Without groups, the gaps of this many annotators are given, the most active with enough votes.
MAX_LISTED_ANNOTATORS = 20


def breakdown(
    votes: Votes,
    schemes: Mapping[str, Labels],
    field: str,
    by_value: Mapping[str, Mask],
    agreement: Mapping[str, dict[str, Estimate]],
    clusters: Clusters | None = None,
) -> Breakdown:
    """Each label's share among the items of each value, and the gap between every two values.

    A share is the mean of the items' soft labels. Suppose that by majority vote one dialect is
    called toxic 9 points more often than another, and by one group's votes alone 76 points. Those
    are gaps, and their difference, 67, is a shift.

    Parameters
    ----------
    votes : Votes
    schemes : dict of str to Labels
    field : str
        The name of the data field.
    by_value : dict of str to ndarray of shape (n_items,)
        Each of its values → which items have it.
    agreement : dict of str to dict
        That on the items of each value.
    clusters : Clusters, optional
        With them, intervals are Student's t, from a jackknife over the clusters.

    Returns
    -------
    Breakdown
        All intervals come from the same resampled items, so differences are paired.
    """
    are_many = len(votes.label_set.columns) > MAX_BREAKDOWN_LABELS
    if are_many and not votes.label_set.is_ordered:
        raise InputError(
            f"--by takes at most {MAX_BREAKDOWN_LABELS} labels. Choose another --control."
        )
    soft_by_scheme = {HARD_MAJORITY: _hard_majority(votes, schemes[MAJORITY_SCHEME].soft)}
    soft_by_scheme.update({name: labels.soft for name, labels in schemes.items()})
    by_group = {name: own_soft_labels(own) for name, own in votes.by_group.items()}
    views = _Views(soft_by_scheme, by_group, _own_labels(votes))
    bootstrap = Bootstrap(votes, least_votes=1)

    def in_terms_of(labels: tuple[str, ...], scores: Floats | None) -> Breakdown:
        by_views = {
            value: views.map(partial(_mean_shares, labels, scores, chosen, clusters or bootstrap))
            for value, chosen in by_value.items()
        }
        values = {
            value: ValueShares(
                items=int(by_value[value].sum()),
                agreement=agreement[value],
                schemes=_estimated(own.schemes),
                groups=_estimated(own.groups),
            )
            for value, own in by_views.items()
        }
        gaps = [_gap(one, other, by_views) for one, other in combinations(by_value, 2)]
        cluster = clusters.field if clusters else None
        return Breakdown(field, values, gaps, votes.label_set.is_multiple, cluster=cluster)

    if are_many:
        in_shares = in_terms_of((), np.zeros((len(votes.labels), 0)))
    else:
        in_shares = in_terms_of(votes.label_set.columns, None)
    if not votes.label_set.is_ordered:
        return in_shares
    return replace(in_shares, in_means=in_terms_of((MEAN,), votes.label_set.numbers[:, None]))


@dataclass(frozen=True)
class _Replicates:
    labels: tuple[str, ...]
    #: Labels × replicates.
    values: Floats
    #: How many items they rest on.
    items: int
    #: With clusters, those of either side of a gap. The replicates are then the jackknife's moves.
    clusters: tuple[Mask, ...] = ()

    def __sub__(self, other: "_Replicates") -> "_Replicates":
        values, items = self.values - other.values, min(self.items, other.items)
        return _Replicates(self.labels, values, items, (*self.clusters, *other.clusters)[:2])

    def estimated(self) -> Shares:
        if self.clusters:
            found = list(map(self._over_clusters, self.values))
        else:
            items = np.full(len(self.labels), self.items)
            found = estimates(self.values, items, _NO_VOTE, bound=math.inf)
        return dict(zip(self.labels, found, strict=True))

    def _over_clusters(self, row: Floats) -> Estimate:
        value, freedom = float(row[0]), freedom_between(self.clusters[0], self.clusters[-1])
        if math.isnan(value):
            return Estimate(None, why=_NO_VOTE)
        if freedom < 1:
            return Estimate(value, why="too few clusters for an interval")
        margin = float(scipy.special.stdtrit(freedom, 1 - TAIL) * np.linalg.norm(row[1:]))
        return Estimate(value, value - margin, value + margin)


Part = TypeVar("Part")


@dataclass(frozen=True)
class _Views(Generic[Part]):
    """Something for each answer to the question whose labels count."""

    schemes: Mapping[str, Part]
    groups: Mapping[str, Part]
    annotators: Mapping[str, Part]

    def map(self, function: Callable[[Part], _Replicates]) -> "_Views[_Replicates]":
        kinds = (self.schemes, self.groups, self.annotators)
        return _Views(*({name: function(own) for name, own in kind.items()} for kind in kinds))


def _gap(one: str, other: str, by_views: Mapping[str, _Views[_Replicates]]) -> Gap:
    first, second = by_views[one], by_views[other]
    schemes = {name: own - second.schemes[name] for name, own in first.schemes.items()}
    groups = {name: own - second.groups[name] for name, own in first.groups.items()}
    people = {name: own - second.annotators[name] for name, own in first.annotators.items()}
    people = {name: own for name, own in people.items() if own.items >= MIN_ITEMS}
    by_all_votes = schemes[BALANCED_SCHEME]
    return Gap(
        values=(one, other),
        schemes=_estimated(schemes),
        groups=_estimated(groups),
        scheme_shifts=_estimated(_shifts(schemes, HARD_MAJORITY)),
        group_shifts=_estimated(_shifts(groups, next(reversed(groups), ""))),
        annotators=_estimated(people),
        annotator_shifts=_estimated({name: own - by_all_votes for name, own in people.items()}),
    )


def _own_labels(votes: Votes) -> dict[str, Floats]:
    """Without groups, each listed annotator's votes as soft labels. NaN where they gave none."""
    if votes.team.groups or len(votes.annotators) < 2:
        return {}
    cast = np.bincount(votes.annotator[votes.annotator != MISSING])
    most_active = np.argsort(-cast, kind="stable")[:MAX_LISTED_ANNOTATORS]
    return {
        votes.annotators[code]: own_soft_labels(votes.where(votes.annotator == code))
        for code in sorted(most_active)
        if cast[code] >= 2 * MIN_ITEMS
    }


def _mean_shares(
    labels: tuple[str, ...],
    scores: Floats | None,
    chosen: Mask,
    resampled: Bootstrap | Clusters,
    soft: Floats,
) -> _Replicates:
    """`scores` turns the soft labels into a column for each of `labels`."""
    items = np.flatnonzero(chosen & ~np.isnan(soft[:, 0]))
    if scores is not None:
        soft = soft @ scores
    if isinstance(resampled, Clusters):
        moves, clusters = resampled.jackknife(items, soft[items])
        means = divide(soft[items].sum(axis=0), len(items))
        return _Replicates(labels, np.column_stack([means, moves]), len(items), (clusters,))
    item = np.tile(items, len(labels))
    label = np.repeat(np.arange(len(labels)), len(items))
    totals = resampled.totals(item, label, len(labels), soft[item, label])
    return _Replicates(labels, divide(totals, resampled.total(items)), len(items))


def _estimated(replicates: Mapping[str, _Replicates]) -> dict[str, Shares]:
    return {name: own.estimated() for name, own in replicates.items()}


def _shifts(gaps: Mapping[str, _Replicates], reference: str) -> dict[str, _Replicates]:
    return {name: own - gaps[reference] for name, own in gaps.items() if name != reference}


def _hard_majority(votes: Votes, soft: Floats) -> Floats:
    if votes.label_set.is_multiple:
        # 1 for an option that most ticked, 0 for one that most did not, and ½ for a tie.
        return np.asarray((np.sign(soft - 0.5) + 1) / 2)
    return shares(leaders(soft).astype(float))
