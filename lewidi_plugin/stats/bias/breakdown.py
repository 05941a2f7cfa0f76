"""Labels by the value of a data field, and whether the gaps depend on whose labels count."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, Mask, divide, shares
from lewidi_plugin.errors import InputError
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.aggregation.ties import leaders
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.bootstrap import TAIL, Z_95, Bootstrap, Estimate, estimates
from lewidi_plugin.stats.results import Analysis

MAX_BREAKDOWN_LABELS = 50
#: With fewer items of a value, no gap counts as standing out.
MIN_ITEMS_FOR_A_GAP = 10
#: Stands beside the schemes for the majority's hard labels, with a tied item shared among its
#: leaders.
HARD_MAJORITY = "majority"

#: A shift is the difference of two gaps, so it lies within ±2.
_LARGEST_SHIFT = 2.0
#: Added to an interval's width, so that a gap on a few unanimous items does not look certain.
_LEAST_WIDTH = 0.02
_ROUNDING = 1e-9

#: Label → its share, or a difference of shares.
Shares = dict[str, Estimate]


@dataclass(frozen=True)
class ValueShares:
    """The items that have one value of the field."""

    items: int
    agreement: dict[str, Estimate]
    schemes: dict[str, Shares]
    #: Over the items that each group voted on.
    groups: dict[str, Shares]


@dataclass(frozen=True)
class Gap:
    """The first value's shares less the second's."""

    values: tuple[str, str]
    schemes: dict[str, Shares]
    groups: dict[str, Shares]
    #: The gap less that under the majority vote, and less that of the last group.
    scheme_shifts: dict[str, Shares]
    group_shifts: dict[str, Shares]


@dataclass(frozen=True)
class LabelGap:
    """A gap in one label, as the group sees it that sees it most clearly."""

    gap: Gap
    label: str
    #: None if it is clearest with the groups balanced.
    group: str | None

    @property
    def estimate(self) -> Estimate:
        by_label = (
            self.gap.schemes[BALANCED_SCHEME] if self.group is None else self.gap.groups[self.group]
        )
        return by_label[self.label]

    @property
    def clarity(self) -> float:
        """Its size against the width of its interval. Without an interval it is -inf."""
        gap = self.estimate
        if gap.value is None or gap.low is None or gap.high is None or gap.low == gap.high == 0:
            return -math.inf
        return round(abs(gap.value) / (gap.high - gap.low + _LEAST_WIDTH), 9)


@dataclass(frozen=True)
class Breakdown:
    field: str
    values: dict[str, ValueShares]
    gaps: list[Gap]

    def clearest(self) -> list[LabelGap]:
        """Each gap in each label, the most surely large first."""
        found = []
        for gap in self.gaps:
            # With two labels the gaps mirror each other, and the second is usually of interest.
            for label in reversed(gap.schemes[BALANCED_SCHEME]):
                views = [LabelGap(gap, label, group) for group in (None, *gap.groups)]
                best = max(views, key=lambda view: view.clarity)
                if best.clarity > -math.inf:
                    found.append(best)
        return sorted(found, key=lambda view: -view.clarity)

    def stands_out(self, gap: Gap, estimate: Estimate) -> bool:
        """Whether it is beyond chance even as the largest of all gaps, by Bonferroni's rule."""
        items = min(self.values[value].items for value in gap.values)
        if items < MIN_ITEMS_FOR_A_GAP or estimate.low is None or estimate.high is None:
            return False
        tests = len(self.gaps) * len(gap.schemes[BALANCED_SCHEME]) * (1 + len(gap.groups))
        standard_error = (estimate.high - estimate.low) / 2 / Z_95
        bar = scipy.special.stdtrit(items - 1, 1 - TAIL / tests)
        return bool(abs(estimate.value or 0) > bar * standard_error + _ROUNDING)


def breakdown(analysis: Analysis, field: str, by_value: Mapping[str, Mask]) -> Breakdown:
    """Each label's share among the items of each value, and the gap between every two values.

    A share is the mean of the items' soft labels. Suppose that by majority vote one dialect is
    called toxic 9 points more often than another, and by one group's votes alone 76 points. Those
    are gaps, and their difference, 67, is a shift.

    Parameters
    ----------
    analysis : Analysis
    field : str
        The name of the data field.
    by_value : dict of str to ndarray of shape (n_items,)
        Each of its values → which items have it.

    Returns
    -------
    Breakdown
        All intervals come from the same resampled items, so differences are paired.
    """
    votes = analysis.votes
    if len(analysis.labels) > MAX_BREAKDOWN_LABELS:
        raise InputError(
            f"--by takes at most {MAX_BREAKDOWN_LABELS} labels. Choose another --control."
        )
    of_all_items = Bootstrap(votes, least_votes=1)
    of_shared_items = Bootstrap(votes)
    soft_by_scheme = {HARD_MAJORITY: _hard_majority(analysis)}
    soft_by_scheme.update({name: labels.soft for name, labels in analysis.schemes.items()})

    def means(soft_labels: Mapping[str, Floats], chosen: Mask) -> dict[str, _Replicates]:
        return {
            name: _mean_shares(analysis.labels, soft, chosen, of_all_items)
            for name, soft in soft_labels.items()
        }

    schemes = {value: means(soft_by_scheme, chosen) for value, chosen in by_value.items()}
    groups = {value: means(analysis.group_soft, chosen) for value, chosen in by_value.items()}
    values = {
        value: ValueShares(
            items=int(chosen.sum()),
            agreement=SharedItems(votes.where(chosen[votes.item]), of_shared_items).agreement(),
            schemes=_estimated(schemes[value]),
            groups=_estimated(groups[value]),
        )
        for value, chosen in by_value.items()
    }
    last_group = next(reversed(analysis.group_soft), "")
    gaps = []
    for one, other in combinations(by_value, 2):
        scheme_gaps = {name: own - schemes[other][name] for name, own in schemes[one].items()}
        group_gaps = {name: own - groups[other][name] for name, own in groups[one].items()}
        gap = Gap(
            values=(one, other),
            schemes=_estimated(scheme_gaps),
            groups=_estimated(group_gaps),
            scheme_shifts=_estimated(_shifts(scheme_gaps, HARD_MAJORITY)),
            group_shifts=_estimated(_shifts(group_gaps, last_group)),
        )
        gaps.append(gap)
    return Breakdown(field, values, gaps)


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
        found = estimates(self.values, items, "there is no vote", bound=_LARGEST_SHIFT)
        return dict(zip(self.labels, found, strict=True))


def _mean_shares(
    labels: tuple[str, ...], soft: Floats, chosen: Mask, bootstrap: Bootstrap
) -> _Replicates:
    items = np.flatnonzero(chosen & ~np.isnan(soft[:, 0]))
    item = np.tile(items, len(labels))
    label = np.repeat(np.arange(len(labels)), len(items))
    totals = bootstrap.totals(item, label, len(labels), soft[item, label])
    return _Replicates(labels, divide(totals, bootstrap.total(items)), len(items))


def _estimated(replicates: Mapping[str, _Replicates]) -> dict[str, Shares]:
    return {name: own.estimated() for name, own in replicates.items()}


def _shifts(gaps: Mapping[str, _Replicates], reference: str) -> dict[str, _Replicates]:
    return {name: own - gaps[reference] for name, own in gaps.items() if name != reference}


def _hard_majority(analysis: Analysis) -> Floats:
    soft = analysis.majority.soft
    if analysis.votes.label_set.is_multiple:
        # 1 for an option that most ticked, 0 for one that most did not, and ½ for a tie.
        return np.asarray((np.sign(soft - 0.5) + 1) / 2)
    return shares(leaders(soft).astype(float))
