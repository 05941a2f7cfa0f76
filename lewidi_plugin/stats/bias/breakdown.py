"""Labels by the value of a data field, and whether the gaps depend on whose labels count."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import special

from lewidi_plugin.data.arrays import Floats, Mask, divide, shares
from lewidi_plugin.errors import InputError
from lewidi_plugin.stats.aggregation.ties import leaders
from lewidi_plugin.stats.agreement.coefficients import SharedItems
from lewidi_plugin.stats.bootstrap import Bootstrap, Estimate, estimates
from lewidi_plugin.stats.results import Analysis

MAX_BREAKDOWN_LABELS = 50
#: With fewer items of a value, no gap counts as standing out.
MIN_ITEMS = 10
#: The hard labels of `votes`, with a tied item shared among its leaders.
MAJORITY = "majority"

#: Label → its share, or a difference of shares.
Shares = dict[str, Estimate]


@dataclass(frozen=True)
class Slice:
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
class Breakdown:
    field: str
    values: dict[str, Slice]
    gaps: list[Gap]

    def clearest(self) -> list[tuple[Gap, str, str | None]]:
        """Each gap with each label, the most surely large first. With it comes the group for
        which it is so, or None for `balanced`."""
        found = []
        for gap in self.gaps:
            voices: dict[str | None, Shares] = {None: gap.schemes["balanced"]}
            voices.update(gap.groups.items())
            # With two labels the gaps mirror each other, and the second is usually of interest.
            for label in reversed(gap.schemes["balanced"]):
                sizes = {group: _surely(own[label]) for group, own in voices.items()}
                group = max(sizes, key=sizes.__getitem__)
                found += [(sizes[group], gap, label, group)] if sizes[group] > -np.inf else []
        return [entry[1:] for entry in sorted(found, key=lambda entry: -entry[0])]

    def stands_out(self, gap: Gap, estimate: Estimate) -> bool:
        """Whether it is beyond chance even as the largest of all gaps, by Bonferroni's rule."""
        items = min(self.values[value].items for value in gap.values)
        if items < MIN_ITEMS or estimate.low is None or estimate.high is None:
            return False
        tests = len(self.gaps) * len(gap.schemes["balanced"]) * (1 + len(gap.groups))
        error = (estimate.high - estimate.low) / 2 / special.ndtri(0.975)
        bar = special.stdtrit(items - 1, 1 - 0.025 / tests)
        return bool(abs(estimate.value or 0) > bar * error + 1e-9)


def _surely(gap: Estimate) -> float:
    """Its size against the width of its interval, which is never taken to be quite zero."""
    if gap.value is None or gap.low is None or gap.high is None or gap.low == gap.high == 0:
        return -np.inf
    return round(abs(gap.value) / (gap.high - gap.low + 0.02), 9)


def breakdown(analysis: Analysis, field: str, slices: Mapping[str, Mask]) -> Breakdown:
    """All estimates come from the same resampled items, so differences between them are paired."""
    votes, labels = analysis.votes, analysis.labels
    if len(labels) > MAX_BREAKDOWN_LABELS:
        raise InputError(
            f"--by takes at most {MAX_BREAKDOWN_LABELS} labels. Choose another --control."
        )
    resampled, shared = Bootstrap(votes, least_votes=1), Bootstrap(votes)
    schemes = {MAJORITY: _majority(analysis)} | {k: s.soft for k, s in analysis.schemes.items()}

    def means(soft: Floats, chosen: Mask) -> _Drawn:
        items = np.flatnonzero(chosen & ~np.isnan(soft[:, 0]))
        item, label = (codes.ravel() for codes in np.meshgrid(items, range(len(labels))))
        totals = resampled.totals(item, label, len(labels), soft[item, label])
        return _Drawn(labels, divide(totals, resampled.total(items)), len(items))

    drawn = {
        value: [
            {name: means(soft, chosen) for name, soft in voices.items()}
            for voices in (schemes, analysis.group_soft)
        ]
        for value, chosen in slices.items()
    }
    values = {
        value: Slice(
            int(chosen.sum()),
            SharedItems(votes.where(chosen[votes.item]), shared).agreement(),
            *map(_estimated, drawn[value]),
        )
        for value, chosen in slices.items()
    }
    gaps = []
    for one, other in combinations(slices, 2):
        by_scheme, by_group = (
            {name: first[name] - second[name] for name in first}
            for first, second in zip(drawn[one], drawn[other], strict=True)
        )
        shifts = _less(by_scheme, MAJORITY), _less(by_group, next(reversed(by_group), ""))
        gaps.append(Gap((one, other), *map(_estimated, (by_scheme, by_group, *shifts))))
    return Breakdown(field, values, gaps)


@dataclass(frozen=True)
class _Drawn:
    labels: tuple[str, ...]
    #: Labels × replicates.
    replicates: Floats
    items: int

    def __sub__(self, other: "_Drawn") -> "_Drawn":
        items = min(self.items, other.items)
        return replace(self, replicates=self.replicates - other.replicates, items=items)

    def shares(self) -> Shares:
        items = np.full(len(self.labels), self.items)
        found = estimates(self.replicates, items, "there is no vote", bound=2.0)
        return dict(zip(self.labels, found, strict=True))


def _estimated(voices: Mapping[str, _Drawn]) -> dict[str, Shares]:
    return {name: drawn.shares() for name, drawn in voices.items()}


def _less(voices: Mapping[str, _Drawn], reference: str) -> dict[str, _Drawn]:
    return {name: own - voices[reference] for name, own in voices.items() if name != reference}


def _majority(analysis: Analysis) -> Floats:
    soft = analysis.schemes["votes"].soft
    if analysis.votes.label_set.is_multiple:
        return np.asarray((np.sign(soft - 0.5) + 1) / 2)
    return shares(leaders(soft).astype(float))
