"""The gaps between the values of a data field."""

from dataclasses import dataclass, fields

from lewidi_plugin.stats.bootstrap import Estimate

#: Stands beside the schemes for the majority's hard labels, with a tied item shared among its
#: leaders.
HARD_MAJORITY = "majority"

#: On an ordered scale, the key of the mean rating.
MEAN = "mean"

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
class Breakdown:
    field: str
    values: dict[str, ValueShares]
    gaps: list[Gap]
    is_multiple: bool = False
    #: On an ordered scale, the same for the mean vote, which stands as the one label `MEAN`.
    in_means: "Breakdown | None" = None
    #: The field over whose values the intervals are taken, in place of the items.
    cluster: str | None = None

    @property
    def headline(self) -> "Breakdown":
        """The one whose gaps are told: a gap in ratings is one in their mean."""
        return self.in_means or self

    def between(self, values: tuple[str, str]) -> Gap:
        gap = next(one for one in self.gaps if {*one.values} == {*values})
        return gap if gap.values == values else gap.reversed()


def _negated(one: Estimate) -> Estimate:
    def minus(value: float | None) -> float | None:
        return None if value is None else -value

    return Estimate(minus(one.value), minus(one.high), minus(one.low), one.why)
