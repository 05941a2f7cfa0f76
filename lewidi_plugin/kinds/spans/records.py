"""The parts of a span analysis. Their fields are the keys of the JSON."""

from dataclasses import dataclass
from typing import TypedDict

from lewidi_plugin.kinds.analysis import Agreement
from lewidi_plugin.kinds.composite.analysis import CompositeGroup, CompositePerson
from lewidi_plugin.kinds.spans.agreement import Disagreements
from lewidi_plugin.stats.bootstrap import Estimate


@dataclass(frozen=True)
class SpanLabel:
    spans: int
    exact_f1: Estimate
    overlap_f1: Estimate
    token_alpha: Estimate
    disagreements: Disagreements


@dataclass(frozen=True)
class SpanAnnotator(CompositePerson):
    spans: int
    #: Each label's share of their spans.
    label_rates: dict[str, float]
    exact_f1: Estimate
    overlap_f1: Estimate

    def measured(self) -> Agreement:
        return {"exact_f1": self.exact_f1, "overlap_f1": self.overlap_f1}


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
class SpanGroup(CompositeGroup):
    spans: int
    marked_alone: MarkedAlone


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
