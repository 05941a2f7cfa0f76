"""Whether agreement changed from one round of labelling to the next."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from lewidi_plugin.stats.bootstrap import Estimate


@dataclass(frozen=True)
class RoundAgreement:
    name: str
    #: Those with two or more votes in the round.
    shared_items: int
    votes: int
    krippendorff_alpha: Estimate
    #: Each label's alpha against all others, and each person's agreement with their colleagues.
    by_label: dict[str, Estimate]
    annotators: dict[str, Estimate]


@dataclass(frozen=True)
class Change:
    """The later round's figures less the earlier one's."""

    rounds: tuple[str, str]
    krippendorff_alpha: Estimate
    by_label: dict[str, Estimate]
    annotators: dict[str, Estimate]


@dataclass(frozen=True)
class Rounds:
    each: list[RoundAgreement]
    changes: list[Change]
    #: Answers that belong to no round.
    left_out: int


def compare_rounds(each: list[RoundAgreement], left_out: int) -> Rounds:
    """The earliest comes first."""
    changes = [
        Change(
            rounds=(earlier.name, later.name),
            krippendorff_alpha=difference(later.krippendorff_alpha, earlier.krippendorff_alpha),
            by_label=_differences(later.by_label, earlier.by_label),
            annotators=_differences(later.annotators, earlier.annotators),
        )
        for earlier, later in pairwise(each)
    ]
    return Rounds(each, changes, left_out)


def difference(one: Estimate, other: Estimate) -> Estimate:
    """One less the other, with an interval from both of theirs (Zou and Donner, 2008).

    It takes the two as independent. Where rounds share items, that errs on the wide side.
    """
    if one.value is None or other.value is None:
        return Estimate(None, why=one.why or other.why)
    value = one.value - other.value
    if one.low is None or one.high is None or other.low is None or other.high is None:
        return Estimate(value, why=one.why or other.why)
    below = math.hypot(one.value - one.low, other.high - other.value)
    above = math.hypot(one.high - one.value, other.value - other.low)
    return Estimate(value, value - below, value + above)


def _differences(
    later: Mapping[str, Estimate], earlier: Mapping[str, Estimate]
) -> dict[str, Estimate]:
    return {name: difference(later[name], earlier[name]) for name in later if name in earlier}
