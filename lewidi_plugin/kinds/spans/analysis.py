"""All that is known of the votes on a span control."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypedDict

import numpy as np

from lewidi_plugin.data.arrays import (
    MISSING,
    Floats,
    Ints,
    Mask,
    cross_tabulate,
    named_values,
    shares,
)
from lewidi_plugin.data.names import comparable
from lewidi_plugin.kinds.analysis import Agreement, ItemResult
from lewidi_plugin.kinds.composite.analysis import (
    CompositeAnalysis,
    CompositeGroup,
    CompositePerson,
    usual_warnings,
    work_of_each,
)
from lewidi_plugin.kinds.spans.agreement import Disagreements, SpanAgreement, marked_alone
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.control import SPANS
from lewidi_plugin.kinds.spans.markings import Marking, Span
from lewidi_plugin.kinds.spans.merging import Merged, Merger, are_short_and_sharp
from lewidi_plugin.kinds.spans.stretches import NO_SPAN, Stretches
from lewidi_plugin.kinds.spans.votes import SpanVotes
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.stats.aggregation.ties import sole_leader
from lewidi_plugin.stats.agreement.groups import overruled_items
from lewidi_plugin.stats.bootstrap import Estimate

MAX_PHRASES = 10

#: A smaller probability is left out of a soft label.
_LEAST_SHOWN = 1e-6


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


@dataclass(frozen=True, eq=False, repr=False)
class SpanAnalysis(CompositeAnalysis):
    answer_key = SPANS

    annotators: dict[str, SpanAnnotator]
    groups: dict[str, SpanGroup]
    schemes: dict[str, Merged]
    spans: Spans
    stretches: Stretches
    measured: SpanAgreement
    disagreements: Disagreements
    by_label: dict[str, SpanLabel]
    #: "context" or "tokens".
    dawid_skene_model: str

    @cached_property
    def contention(self) -> Floats:
        return self.measured.contention()

    @cached_property
    def group_soft(self) -> dict[str, Floats]:
        return {name: own.weighted_shares() for name, own in self.stretches.votes.by_group.items()}

    def tied(self, scheme: str) -> Mask:
        return self._items_with(self.schemes[scheme].labels.tied)

    def overruled(self, group: str, scheme: str) -> Mask:
        own = self.stretches.votes.by_group[group]
        return self._items_with(overruled_items(own, self.schemes[scheme].labels))

    def goes_against(self, group: str, item: int, answer: Marking) -> bool:
        stretches, own = self.stretches, self.stretches.on_item(item)
        leading = sole_leader(stretches.votes.by_group[group].counts[own.start : own.stop])
        for row, code in zip(own, leading.tolist(), strict=True):
            start, end = stretches.start[row], stretches.end[row]
            ruled = {span.label for span in answer.spans if span.start < end and span.end > start}
            if ruled if code == NO_SPAN else code != MISSING and self.labels[code - 1] not in ruled:
                return True
        return False

    def stands_alone(self, person: int) -> Mask:
        return self.marked_alone_by(self.votes.annotator == person)

    def marked_alone_by(self, votes: Mask) -> Mask:
        """The items on which these votes mark words that no other does."""
        _, is_alone = marked_alone(self.spans, votes)
        return self._any_on_item(self.spans.item[is_alone])

    def agreement_on(self, items: Mapping[str, Mask]) -> dict[str, Agreement]:
        return {name: self.measured.among(own[self.votes.item]) for name, own in items.items()}

    def alpha_by_label(self) -> dict[str, Estimate]:
        return {label: own.token_alpha for label, own in self.by_label.items()}

    def with_ties_unbroken(self) -> Self:
        schemes = self.schemes.items()
        unbroken = {name: replace(own, labels=own.labels.unbroken()) for name, own in schemes}
        return replace(self, schemes=unbroken)

    def hard_spans(self, scheme: str, item: int) -> list[HardSpan]:
        """Runs of stretches with the same label. A ruling's spans stand just as they were given."""
        if scheme == FINAL_SCHEME and item in self.spans.of_ruling:
            return [self._hard_span(item, span, 1.0, False) for span in self.spans.of_ruling[item]]
        stretches, labels = self.stretches, self.schemes[scheme].labels
        found = []
        for run in self._runs(scheme, item):
            label = int(labels.hard[run.start])
            tokens = stretches.tokens[run]
            support = float(labels.soft[run, label] @ tokens / tokens.sum())
            start, end = int(stretches.start[run.start]), int(stretches.end[run.stop - 1])
            span = Span(start, end, self.labels[label - 1])
            found.append(self._hard_span(item, span, support, bool(labels.tied[run].any())))
        return found

    def soft_stretches(self, soft: Floats, item: int) -> list[SoftStretch]:
        """Those of the item that anyone marked. `soft` has a row for every stretch."""
        stretches, ruling = self.stretches, self.stretches.votes.rulings
        own = stretches.on_item(item)
        rows = slice(own.start, own.stop)
        is_shown = stretches.is_marked[rows] | (ruling.label[rows] > NO_SPAN if ruling else False)
        return [
            SoftStretch(
                start=int(stretches.start[row]),
                end=int(stretches.end[row]),
                labels={
                    label: share
                    for label, share in zip(self.labels, soft[row, 1:].tolist(), strict=True)
                    if share >= _LEAST_SHOWN
                },
            )
            for row in (own.start + np.flatnonzero(is_shown)).tolist()
        ]

    def _about_item(self, index: int) -> ItemResult:
        own, schemes = self.stretches.on_item(index), self.shown_schemes.items()
        result: ItemResult = {
            "hard": {name: self.hard_spans(name, index) for name, _ in schemes},
            "soft": {name: self.soft_stretches(one.labels.soft, index) for name, one in schemes},
            "tied": [name for name, one in schemes if one.labels.tied[own.start : own.stop].any()],
            "contention": float(self.contention[index]),
        }
        if self.groups:
            result["groups"] = {
                name: self.soft_stretches(self.group_soft[name], index)
                for name, votes in self.votes.by_group.items()
                if votes.sizes[index]
            }
        return result

    def _figures(self) -> dict[str, Any]:
        return {
            key: getattr(self, key) for key in ("disagreements", "by_label", "dawid_skene_model")
        }

    def _runs(self, scheme: str, item: int) -> list[slice]:
        merged, own = self.schemes[scheme], self.stretches.on_item(item)
        hard = merged.labels.hard[own.start : own.stop].tolist()
        begins = merged.begins[own.start : own.stop].tolist()
        runs: list[slice] = []
        before = NO_SPAN
        for stretch, label, begins_here in zip(own, hard, begins, strict=True):
            if label > NO_SPAN:
                goes_on = label == before and not begins_here
                runs.append(slice(runs.pop().start if goes_on else stretch, stretch + 1))
            before = label
        return runs

    def _hard_span(self, item: int, span: Span, support: float, tied: bool) -> HardSpan:
        text = self.votes.text[item][span.start : span.end]
        return HardSpan(
            start=span.start, end=span.end, text=text, label=span.label, support=support, tied=tied
        )

    def _items_with(self, stretches: Mask) -> Mask:
        return self._any_on_item(self.stretches.item[stretches])

    def _any_on_item(self, items: Ints) -> Mask:
        return np.asarray(np.bincount(items, minlength=len(self.votes.items)) > 0)


def analyse_spans(votes: SpanVotes, ties: str = "random") -> SpanAnalysis:
    spans = Spans(votes)
    stretches = votes.stretches
    measured = SpanAgreement(spans, stretches)
    agreement = measured.among()
    exact, overlap = agreement["exact_f1"].value, agreement["overlap_f1"].value
    in_context = are_short_and_sharp(
        spans, stretches, exact / overlap if exact and overlap else 0.0
    )
    by_label = {
        label: SpanLabel(
            spans=int(np.count_nonzero(spans.label == code)),
            disagreements=measured.disagreements(spans.label == code),
            **scores,
        )
        for code, (label, scores) in enumerate(zip(spans.labels, measured.by_label(), strict=True))
    }
    analysis = SpanAnalysis(
        votes=votes,
        agreement=agreement,
        annotators=_annotators(spans, measured),
        groups={},
        group_pairs=[],
        schemes=Merger(spans, stretches, ties, in_context).all_schemes(),
        warnings=usual_warnings(votes),
        spans=spans,
        stretches=stretches,
        measured=measured,
        disagreements=measured.disagreements(),
        by_label=by_label,
        dawid_skene_model="context" if in_context else "tokens",
    ).with_groups(measured.among, measured.between)
    groups = {
        name: SpanGroup(
            **vars(group),
            spans=int(votes.of_group(name)[spans.vote].sum()),
            marked_alone=_summed_up(spans, *marked_alone(spans, votes.of_group(name))),
        )
        for name, group in analysis.groups.items()
    }
    return replace(analysis, groups=groups)


def _annotators(spans: Spans, measured: SpanAgreement) -> dict[str, SpanAnnotator]:
    votes = spans.votes
    author = votes.annotator[spans.vote]
    shape = (len(votes.annotators), len(spans.labels))
    given = cross_tabulate(author[author != MISSING], spans.label[author != MISSING], shape)
    work, scores = work_of_each(votes), measured.by_annotator()
    return {
        name: SpanAnnotator(
            spans=int(given[code].sum()),
            label_rates=named_values(spans.labels, rates),
            exact_f1=scores[code]["exact_f1"],
            overlap_f1=scores[code]["overlap_f1"],
            **work[code],
        )
        for code, (name, rates) in enumerate(zip(votes.annotators, shares(given), strict=True))
    }


def _summed_up(spans: Spans, is_compared: Mask, is_alone: Mask) -> MarkedAlone:
    columns = (own[is_alone].tolist() for own in (spans.item, spans.start, spans.end, spans.label))
    phrases = Counter(
        (comparable(spans.votes.text[item][start:end]), spans.labels[label])
        for item, start, end, label in zip(*columns, strict=True)
    )
    most_frequent = sorted(phrases, key=lambda phrase: (-phrases[phrase], phrase))[:MAX_PHRASES]
    by_label = np.bincount(spans.label[is_alone], minlength=len(spans.labels)).tolist()
    return MarkedAlone(
        spans=int(is_alone.sum()),
        share=float(is_alone.sum() / is_compared.sum()) if is_compared.any() else None,
        items=len(np.unique(spans.item[is_alone])),
        by_label={
            label: count for label, count in zip(spans.labels, by_label, strict=True) if count
        },
        most_frequent=[Phrase(text, label, phrases[text, label]) for text, label in most_frequent],
    )
