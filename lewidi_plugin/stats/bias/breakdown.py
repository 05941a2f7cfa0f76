"""Labels by the value of a data field, and whether the gaps depend on whose labels count."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np

from lewidi_plugin.data.arrays import MISSING, Floats, Mask, divide, shares
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import InputError
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, MAJORITY_SCHEME
from lewidi_plugin.stats.aggregation.ties import Labels, leaders
from lewidi_plugin.stats.agreement.groups import own_soft_labels
from lewidi_plugin.stats.bias.gaps import HARD_MAJORITY, MEAN, Breakdown, Gap, Shares, ValueShares
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates

MAX_BREAKDOWN_LABELS = 50
#: Without groups, the gaps of this many annotators are compared, the most active with enough votes.
MAX_COMPARED_ANNOTATORS = 12
MIN_VOTES_TO_COMPARE = 20


def breakdown(
    votes: Votes,
    schemes: Mapping[str, Labels],
    field: str,
    by_value: Mapping[str, Mask],
    agreement: Mapping[str, dict[str, Estimate]],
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

    Returns
    -------
    Breakdown
        All intervals come from the same resampled items, so differences are paired.
    """
    if len(votes.label_set.columns) > MAX_BREAKDOWN_LABELS:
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
            value: views.map(partial(_mean_shares, labels, scores, chosen, bootstrap))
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
        return Breakdown(field, values, gaps, votes.label_set.is_multiple)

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

    def __sub__(self, other: "_Replicates") -> "_Replicates":
        return _Replicates(self.labels, self.values - other.values, min(self.items, other.items))

    def estimated(self) -> Shares:
        items = np.full(len(self.labels), self.items)
        found = estimates(self.values, items, "there is no vote", bound=math.inf)
        return dict(zip(self.labels, found, strict=True))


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
    """Without groups, each compared annotator's votes as soft labels. NaN where they gave none."""
    if votes.team.groups or len(votes.annotators) < 2:
        return {}
    cast = np.bincount(votes.annotator[votes.annotator != MISSING])
    most_active = np.argsort(-cast, kind="stable")[:MAX_COMPARED_ANNOTATORS]
    return {
        votes.annotators[code]: own_soft_labels(votes.where(votes.annotator == code))
        for code in sorted(most_active)
        if cast[code] >= MIN_VOTES_TO_COMPARE
    }


def _mean_shares(
    labels: tuple[str, ...], scores: Floats | None, chosen: Mask, bootstrap: Bootstrap, soft: Floats
) -> _Replicates:
    """`scores` turns the soft labels into a column for each of `labels`."""
    if scores is not None:
        soft = soft @ scores
    items = np.flatnonzero(chosen & ~np.isnan(soft[:, 0]))
    item = np.tile(items, len(labels))
    label = np.repeat(np.arange(len(labels)), len(items))
    totals = bootstrap.totals(item, label, len(labels), soft[item, label])
    return _Replicates(labels, divide(totals, bootstrap.total(items)), len(items))


def _estimated(replicates: Mapping[str, _Replicates]) -> dict[str, Shares]:
    return {name: own.estimated() for name, own in replicates.items()}


def _shifts(gaps: Mapping[str, _Replicates], reference: str) -> dict[str, _Replicates]:
    return {name: own - gaps[reference] for name, own in gaps.items() if name != reference}


def _hard_majority(votes: Votes, soft: Floats) -> Floats:
    if votes.label_set.is_multiple:
        # 1 for an option that most ticked, 0 for one that most did not, and ½ for a tie.
        return np.asarray((np.sign(soft - 0.5) + 1) / 2)
    return shares(leaders(soft).astype(float))
