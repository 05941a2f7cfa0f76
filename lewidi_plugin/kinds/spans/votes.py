"""A span control's votes, with all spans fitted to one text and to the control's labels."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.labels import MAX_LABELS
from lewidi_plugin.data.names import Spelling, natural_order
from lewidi_plugin.data.votes import Decisions, Votes
from lewidi_plugin.errors import Caution, InputError, counted, listing
from lewidi_plugin.kinds.composite.votes import CompositeVotes, answers_given, items_answered
from lewidi_plugin.kinds.spans.arrays import Spans
from lewidi_plugin.kinds.spans.markings import Marking
from lewidi_plugin.kinds.spans.stretches import Stretches


@dataclass(frozen=True, eq=False, repr=False)
class SpanVotes(CompositeVotes):
    #: How many spans were moved to where their own text is.
    repaired: int = 0

    @classmethod
    def from_counted(cls, votes: Votes, labels: Sequence[str] | None) -> Self:
        given: list[Marking] = answers_given(votes)
        texts = [given[first].text for first in votes.starts[:-1].tolist()]
        markings = [
            one.moved_to(texts[item])
            for one, item in zip(given, items_answered(votes), strict=True)
        ]
        uses = Counter(span.label for marking in markings for span in marking.spans)
        names = tuple(labels or natural_order(uses))
        if len(names) > MAX_LABELS:
            raise InputError(f"There are more than {MAX_LABELS:,} different labels on spans.")
        spelling = Spelling(names)
        codes = {label: spelling.code(label) for label in uses.keys() - set(names)}
        if codes:
            name_of = {old: None if code == MISSING else names[code] for old, code in codes.items()}
            markings = [marking.relabelled(name_of) for marking in markings]

        unknown = Counter({label: uses[label] for label, code in codes.items() if code == MISSING})
        repaired = sum(marking.repaired for marking in markings)
        misplaced = sum(marking.misplaced for marking in markings)
        ignored = {"misplaced_spans": misplaced, "spans_with_unknown_label": unknown.total()}
        votes = replace(
            votes,
            text=texts,
            ignored={**votes.ignored, **{why: count for why, count in ignored.items() if count}},
            unknown_labels=tuple(sorted(unknown)),
            cautions=(*votes.cautions, *_cautions(repaired, misplaced, unknown)),
        )
        return cls.holding(votes, markings, part_labels=names, repaired=repaired)

    @property
    def totals(self) -> dict[str, int]:
        spans = sum(len(marking.spans) for marking in self.answers)
        return super().totals | {"spans": spans, "repaired_spans": self.repaired}

    @cached_property
    def stretches(self) -> Stretches:
        return Stretches.of(Spans(self))

    @cached_property
    def decisions(self) -> list[Decisions]:
        """People who differ only in where one span ends and the next begins agree on them all."""
        return [Decisions(self.stretches.votes, self.stretches.item, self.stretches.vote)]


def _cautions(repaired: int, misplaced: int, unknown_labels: Counter[str]) -> list[Caution]:
    cautions = []
    if repaired:
        message = (
            f"The offsets of {counted(repaired, 'span')} did not fit, and were found again by "
            "the marked text."
        )
        cautions.append(Caution("repaired_spans", message))
    if misplaced:
        message = (
            f"Left out {counted(misplaced, 'span')} with no sure place in the text, or of only "
            "white space. If texts were edited after labelling, restore them."
        )
        cautions.append(Caution("misplaced_spans", message))
    if unknown_labels:
        message = (
            f"Left out {counted(unknown_labels.total(), 'span')} that the labels do not allow: "
            f"{listing(sorted(unknown_labels))}."
        )
        cautions.append(Caution("unknown_label", message))
    return cautions
