"""One person's regions, and how well they match another's."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import NamedTuple, Self

import numpy as np
import scipy

from lewidi_plugin.data.arrays import Floats, divide
from lewidi_plugin.errors import InputError
from lewidi_plugin.kinds.words import word_f1

MAX_REGIONS = 2_000
#: Two regions match from this overlap on, as in PASCAL VOC.
MATCHING_OVERLAP = 0.5
DECIMALS = 4
#: Of `Regions.unit`: both ends of a range are frames that belong to it, or are moments.
FRAMES = "frames"
MOMENTS = "seconds since 1970"


class Region(NamedTuple):
    #: Which of a task's images it is on.
    page: int
    #: Where it begins and ends in each dimension.
    low: tuple[float, ...]
    high: tuple[float, ...]
    label: str
    #: What further controls say of it, by their names.
    details: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True, order=True)
class Regions:
    regions: tuple[Region, ...] = ()
    #: What the numbers count, if that makes a difference.
    unit: str = ""
    #: A shorter region counts as this long, so that two instants can overlap.
    least_length: float = 0.0
    #: By page, the image's width and height in pixels, where they are known.
    sizes: Mapping[int, tuple[float, float]] = field(default_factory=dict, compare=False)
    #: How many had no place or no size.
    misplaced: int = field(default=0, compare=False)
    #: Of a merged answer, for each region.
    support: tuple[float, ...] = field(default=(), compare=False)

    @classmethod
    def of(
        cls,
        given: Iterable[Region | None],
        unit: str = "",
        sizes: Mapping[int, tuple[float, float]] | None = None,
    ) -> Self:
        every = list(given)
        regions = tuple(sorted(set(filter(None, every))))
        if len(regions) > MAX_REGIONS:
            raise InputError(
                f"An annotation has more than {MAX_REGIONS:,} regions. Split its task."
            )
        return cls(regions, unit if regions else "", 0.0, sizes or {}, every.count(None))

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.regions)

    def relabelled(self, name_of: Mapping[str, str | None]) -> Self:
        """Without the regions whose label has None there."""
        named = ((one, name_of.get(one.label, one.label)) for one in self.regions)
        kept = {one._replace(label=label) for one, label in named if label is not None}
        return replace(self, regions=tuple(sorted(kept)))

    @cached_property
    def edges(self) -> Floats:
        """Regions × (low, high) × dimensions."""
        return np.array([(one.low, one.high) for one in self.regions], dtype=float)

    def covering(self, edges: Floats) -> Floats:
        """What regions with these edges count as covering."""
        lengths = edges[:, 1:] - edges[:, :1]
        more = np.maximum(self.least_length - lengths, self.unit == FRAMES) / 2
        return np.asarray(edges + np.concatenate([-more, more], axis=1))

    @cached_property
    def covered(self) -> Floats:
        return self.covering(self.edges)


def overlaps(one: Floats, other: Floats) -> Floats:
    """From two lists of edges: for every two regions, their intersection ÷ their union."""
    common = np.ones((len(one), len(other)))
    for (low, high), (their_low, their_high) in zip(one.T, other.T, strict=True):
        common *= (np.minimum.outer(high, their_high) - np.maximum.outer(low, their_low)).clip(
            min=0
        )
    sizes = np.add.outer(*((own[:, 1] - own[:, 0]).prod(axis=1) for own in (one, other)))
    return divide(common, sizes - common, 0.0)


class Match(NamedTuple):
    #: Each is twice a sum over matched pairs ÷ all regions: of their overlap, which counts for less
    #: where the details differ; of 1 where it is a half; and the same where the details agree too.
    closeness: float
    f1: float
    f1_with_details: float


@lru_cache(4_096)
def match(one: Regions, other: Regions) -> Match:
    """Regions are matched one to one, on the same page and with the same label."""
    regions = len(one.regions) + len(other.regions)
    if not one.regions or not other.regions:
        return Match(*[float(not regions)] * 3)
    overlap = overlaps(one.covered, other.covered)
    credit = np.zeros_like(overlap)
    for row, column in np.argwhere(overlap).tolist():
        mine, theirs = one.regions[row], other.regions[column]
        if (mine.page, mine.label) == (theirs.page, theirs.label):
            credit[row, column] = (1 + _likeness(mine.details, theirs.details)) / 2
    is_match = (overlap >= MATCHING_OVERLAP - 1e-9) & (credit > 0)
    totals = map(_best_total, (overlap * credit, is_match * 1.0, (is_match & (credit == 1)) * 1.0))
    return Match(*(round(2 * total / regions, 12) for total in totals))


def _best_total(scores: Floats) -> float:
    return float(scores[scipy.optimize.linear_sum_assignment(scores, maximize=True)].sum())


def _likeness(one: tuple[tuple[str, str], ...], other: tuple[tuple[str, str], ...]) -> float:
    if one == other:
        return 1.0
    mine, theirs = dict(one), dict(other)
    names = mine.keys() | theirs.keys()
    return sum(word_f1(mine.get(name, ""), theirs.get(name, "")) for name in names) / len(names)
