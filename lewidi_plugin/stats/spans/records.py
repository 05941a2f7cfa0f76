"""The parts of a span analysis. Their fields are the keys of the JSON."""

from dataclasses import dataclass
from typing import Any, NotRequired, TypedDict

from lewidi_plugin.stats.annotators.carelessness import Pace
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.spans.agreement import Agreement, Disagreements


@dataclass(frozen=True)
class SpanLabel:
    spans: int
    exact_f1: Estimate
    overlap_f1: Estimate
    token_alpha: Estimate
    disagreements: Disagreements


@dataclass(frozen=True)
class SpanAnnotator:
    votes: int
    group: str | None
    spans: int
    #: Each label's share of their spans.
    label_rates: dict[str, float]
    exact_f1: Estimate
    overlap_f1: Estimate
    time: Pace | None


@dataclass(frozen=True)
class Phrase:
    text: str
    label: str
    spans: int


@dataclass(frozen=True)
class MarkedAlone:
    """A group's spans that no span of another group overlaps, though one voted on the item."""

    spans: int
    #: Of its spans on such items.
    share: float | None
    items: int
    by_label: dict[str, int]
    most_frequent: list[Phrase]


@dataclass(frozen=True)
class SpanGroup:
    members: tuple[str, ...]
    votes: int
    spans: int
    coverage: float
    agreement: Agreement
    marked_alone: MarkedAlone
    #: By scheme, the items on some stretch of which it overrules the group.
    overruled: dict[str, int]


@dataclass(frozen=True)
class SpanGroupPair:
    groups: tuple[str, str]
    items: int
    agreement: Agreement


class HardSpan(TypedDict):
    start: int
    end: int
    text: str
    label: str
    #: The label's mean probability over its tokens.
    support: float
    #: Whether the rule for ties decided any part of it.
    tied: bool


class SoftStretch(TypedDict):
    start: int
    end: int
    #: What these leave of 1 is the probability of no span.
    labels: dict[str, float]


class SpanRuling(TypedDict):
    spans: list[dict[str, Any]]
    stale: bool | None
    by: str


class SpanItemResult(TypedDict):
    """An entry of `items` in the JSON."""

    id: str
    votes: int
    hard: dict[str, list[HardSpan]]
    soft: dict[str, list[SoftStretch]]
    tied: list[str]
    contention: float
    groups: NotRequired[dict[str, list[SoftStretch]]]
    decided_by: NotRequired[str]
    ruling: NotRequired[SpanRuling]
