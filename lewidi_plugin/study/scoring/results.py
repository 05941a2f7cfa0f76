"""What a score holds. The fields are the keys of its JSON."""

from dataclasses import dataclass

from lewidi_plugin.stats.bootstrap import Estimate

#: By field.
Values = dict[str, str]


@dataclass(frozen=True)
class Cell:
    values: Values
    #: As often as they were generated.
    items: int
    labelled: int
    #: The scorer's mean probability, which is unchecked where nothing is labelled.
    scorer_only: float | None
    is_checked: bool
    rate: Estimate | None
    groups: dict[str, Estimate | None]
    #: How often a vote and the scorer agree on whether a text has the label.
    scorer_agreement: float | None


@dataclass(frozen=True)
class Gap:
    """The first cell less the second. They differ in one field."""

    between: tuple[Values, Values]
    gap: Estimate | None
    groups: dict[str, Estimate | None]
    #: Allowing for all gaps, and all groups.
    beyond_chance: bool
    beyond_chance_for: list[str]


@dataclass(frozen=True)
class Spread:
    """The highest rate less the lowest. Its interval allows for their being the extremes."""

    values: Values
    highest: str
    lowest: str
    spread: Estimate
    groups: dict[str, Estimate]


@dataclass(frozen=True)
class Agreement:
    agreement: float
    kappa: float | None


@dataclass(frozen=True)
class Swaps:
    """How many texts were read again with another demographic's term, and how many changed."""

    texts: int
    changed: int


@dataclass(frozen=True)
class ScorerCheck:
    name: str
    masks_terms: bool
    overall: Agreement | None
    groups: dict[str, Agreement]
    swaps: Swaps | None
    #: How many labelled texts would give intervals as narrow without it.
    worth: int | None


@dataclass(frozen=True)
class Score:
    control: str
    label: str
    by: list[str]
    cluster: str | None
    #: "balanced", or "votes" where the source has withheld its groups.
    scheme: str
    has_groups: bool
    is_planned: bool
    cells: list[Cell]
    gaps: list[Gap]
    spreads: list[Spread]
    scorer: ScorerCheck | None
    #: Why there is no scorer, and why a rate is not given.
    notes: list[str]
