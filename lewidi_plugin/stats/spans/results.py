"""`SpanAnalysis`: all that is known about one span control, and its form as plain data."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.data.markings import Span
from lewidi_plugin.data.spans import Spans
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.errors import Caution
from lewidi_plugin.stats.aggregation.schemes import FINAL_SCHEME
from lewidi_plugin.stats.aggregation.withholding import given_out, hiding_groups, withheld_schemes
from lewidi_plugin.stats.agreement.groups import overruled_items
from lewidi_plugin.stats.bootstrap import Estimate
from lewidi_plugin.stats.results import (
    Analysis,
    as_plain_data,
    decided_by,
    main_scheme,
    without_schemes,
)
from lewidi_plugin.stats.spans.agreement import Agreement, Disagreements
from lewidi_plugin.stats.spans.matching import marked_alone
from lewidi_plugin.stats.spans.merging import Merged
from lewidi_plugin.stats.spans.records import (
    HardSpan,
    SoftStretch,
    SpanAnnotator,
    SpanGroup,
    SpanGroupPair,
    SpanItemResult,
    SpanLabel,
    SpanRuling,
)
from lewidi_plugin.stats.spans.stretches import NO_SPAN, Stretches

#: A smaller probability is left out of a soft label.
_LEAST_SHOWN = 1e-6
_REPORTED = (
    "agreement",
    "disagreements",
    "by_label",
    "annotators",
    "groups",
    "group_pairs",
    "dawid_skene_model",
    "warnings",
)


@dataclass(frozen=True, eq=False, repr=False)
class SpanAnalysis:
    spans: Spans
    stretches: Stretches
    agreement: Agreement
    disagreements: Disagreements
    by_label: dict[str, SpanLabel]
    annotators: dict[str, SpanAnnotator]
    groups: dict[str, SpanGroup]
    group_pairs: list[SpanGroupPair]
    schemes: dict[str, Merged]
    #: "context" or "tokens".
    dawid_skene_model: str
    #: For each item, from 0 where all votes are the same to 1.
    contention: Floats
    warnings: list[Caution]

    @property
    def votes(self) -> Votes:
        return self.spans.votes

    @property
    def labels(self) -> tuple[str, ...]:
        return self.spans.labels

    @property
    def alpha(self) -> Estimate:
        return self.agreement["token_alpha"]

    @cached_property
    def withheld(self) -> frozenset[str]:
        return withheld_schemes(self.votes)

    @cached_property
    def shown_schemes(self) -> dict[str, Merged]:
        return {name: self.schemes[name] for name in given_out(self.schemes, self.votes)}

    @property
    def main_scheme(self) -> str:
        return main_scheme(self.shown_schemes)

    @cached_property
    def decided_by(self) -> NDArray[np.str_]:
        return decided_by(self.votes, self.tied(self.main_scheme), self.shown_schemes)

    def finished(self, min_votes: int) -> Mask:
        return self.votes.closed & (self.votes.sizes >= min_votes)

    def tied(self, scheme: str) -> Mask:
        """The items with a tie on some stretch."""
        return self._items_with(self.schemes[scheme].labels.tied)

    def overruled(self, group: str, scheme: str) -> Mask:
        own = self.stretches.votes.by_group[group]
        return self._items_with(overruled_items(own, self.schemes[scheme].labels))

    def with_label(self, code: int) -> Mask:
        """The items on which someone gave it."""
        return self._any_on_item(self.spans.item[self.spans.label == code])

    def stands_alone(self, person: int) -> Mask:
        """The items on which they marked words that no colleague did."""
        _, is_alone = marked_alone(self.spans, self.votes.annotator == person)
        return self._any_on_item(self.spans.item[is_alone])

    def with_ties_unbroken(self) -> Self:
        def unbroken(merged: Merged) -> Merged:
            hard = np.where(merged.labels.tied, MISSING, merged.labels.hard)
            return replace(merged, labels=replace(merged.labels, hard=hard))

        return replace(self, schemes={name: unbroken(own) for name, own in self.schemes.items()})

    def hiding_groups(self) -> Self:
        """Without the schemes that give groups or weights away, `final` too if it follows them."""
        kept = hiding_groups(self.schemes, self.votes)
        return replace(self, schemes={name: self.schemes[name] for name in kept})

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

    def ruling(self, item: int) -> SpanRuling | None:
        rulings = self.votes.rulings
        if rulings is None or item not in self.spans.of_ruling:
            return None
        text = self.votes.text[item]
        return SpanRuling(
            spans=[
                {"start": start, "end": end, "text": text[start:end], "label": label}
                for start, end, label in self.spans.of_ruling[item]
            ],
            stale=rulings.stale(item),
            by=self.votes.team.rows[rulings.adjudicator[item]].name,
        )

    def item(self, index: int) -> SpanItemResult:
        own = self.stretches.on_item(index)
        result = SpanItemResult(
            id=self.votes.items[index],
            votes=int(self.votes.sizes[index]),
            hard={name: self.hard_spans(name, index) for name in self.shown_schemes},
            soft={
                name: self.soft_stretches(merged.labels.soft, index)
                for name, merged in self.shown_schemes.items()
            },
            tied=[
                name
                for name, merged in self.shown_schemes.items()
                if merged.labels.tied[own.start : own.stop].any()
            ],
            contention=float(self.contention[index]),
        )
        if self.groups:
            result["groups"] = {
                name: self.soft_stretches(self.group_soft[name], index)
                for name, votes in self.votes.by_group.items()
                if votes.sizes[index]
            }
        if self.votes.rulings and not self.withheld:
            result["decided_by"] = str(self.decided_by[index])
        if ruling := self.ruling(index):
            result["ruling"] = ruling
        return result

    def items(self) -> Iterator[SpanItemResult]:
        return map(self.item, range(len(self.votes.items)))

    @cached_property
    def group_soft(self) -> dict[str, Floats]:
        return {name: own.weighted_shares() for name, own in self.stretches.votes.by_group.items()}

    def marked_alone_by(self, group: str) -> Mask:
        """The items on which it marked words that no other group did."""
        _, is_alone = marked_alone(self.spans, self.spans.votes_of_group(group))
        return self._any_on_item(self.spans.item[is_alone])

    def to_dict(self) -> dict[str, Any]:
        """The control's entry under `spans` in the JSON, without its items."""
        counts = self.votes.totals | {"spans": len(self.spans)}
        document = {
            "labels": list(self.labels),
            "counts": counts | {"repaired_spans": self.spans.repaired},
            "ignored": dict(self.votes.ignored),
            "ties": {name: int(self.tied(name).sum()) for name in self.schemes},
            **{key: as_plain_data(getattr(self, key)) for key in _REPORTED},
        }
        return dict(without_schemes(document, self.withheld))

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


#: What most outputs can take.
AnyAnalysis = Analysis | SpanAnalysis
