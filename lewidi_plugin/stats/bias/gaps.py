"""The gaps between the values of a data field, and which of them stand out."""

import math
from dataclasses import dataclass, fields, replace

import scipy

from lewidi_plugin.data.arrays import ROUNDING_ERROR
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME
from lewidi_plugin.stats.bootstrap import TAIL, Z_95, Estimate

#: With fewer items of a value, no gap counts as standing out.
MIN_ITEMS_FOR_A_GAP = 10
#: Stands beside the schemes for the majority's hard labels, with a tied item shared among its
#: leaders.
HARD_MAJORITY = "majority"

#: On an ordered scale, the key of the mean rating.
MEAN = "mean"
#: Added to an interval's width, so that a gap on a few unanimous items does not look certain.
_LEAST_WIDTH = 0.02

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
    #: Without groups: the gap by each person's own votes, and that less the gap by all votes.
    annotators: dict[str, Shares]
    annotator_shifts: dict[str, Shares]

    def reversed(self) -> "Gap":
        """The second value's shares less the first's."""
        negated = {
            part.name: {
                name: {label: _negated(one) for label, one in own.items()}
                for name, own in getattr(self, part.name).items()
            }
            for part in fields(self)
            if part.name != "values"
        }
        return Gap(values=(self.values[1], self.values[0]), **negated)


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

    def larger_first(self) -> "LabelGap":
        """With the value first that has more of the label, so that the gap is positive."""
        return replace(self, gap=self.gap.reversed()) if (self.estimate.value or 0) < 0 else self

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
    is_multiple: bool = False
    #: On an ordered scale, the same for the mean vote, which stands as the one label `MEAN`.
    in_means: "Breakdown | None" = None

    @property
    def headline(self) -> "Breakdown":
        """The one whose gaps are told: a gap in ratings is one in their mean."""
        return self.in_means or self

    def clearest(self, count: int) -> list[LabelGap]:
        """Of the gaps in each label, those that are most surely large."""
        found = []
        for gap in self.gaps:
            for label in reversed(self._told_labels()):
                views = [LabelGap(gap, label, group) for group in (None, *gap.groups)]
                best = max(views, key=lambda view: view.clarity)
                if best.clarity > -math.inf:
                    found.append(best)
        found.sort(key=lambda view: -view.clarity)
        return [view.larger_first() for view in found[:count]]

    def _told_labels(self) -> list[str]:
        """Of two that mirror each other, the second, which is usually the one of interest."""
        shares = next(iter(self.values.values())).schemes[BALANCED_SCHEME]
        is_mirrored = len(shares) == 2 and not self.is_multiple
        return list(shares)[1:] if is_mirrored else list(shares)

    def stands_out(self, gap: Gap, estimate: Estimate, among: int = 1) -> bool:
        """Whether it is beyond chance even as the largest of all gaps, by Bonferroni's rule.

        `among` is the number of people whose own gap could have stood out in its place.
        """
        items = min(self.values[value].items for value in gap.values)
        if items < MIN_ITEMS_FOR_A_GAP or estimate.low is None or estimate.high is None:
            return False
        tests = len(self.gaps) * len(gap.schemes[BALANCED_SCHEME]) * (1 + len(gap.groups)) * among
        standard_error = (estimate.high - estimate.low) / 2 / Z_95
        bar = scipy.special.stdtrit(items - 1, 1 - TAIL / tests)
        return bool(abs(estimate.value or 0) > bar * standard_error + ROUNDING_ERROR)


def _negated(one: Estimate) -> Estimate:
    def minus(value: float | None) -> float | None:
        return None if value is None else -value

    return Estimate(minus(one.value), minus(one.high), minus(one.low), one.why)
