"""Spans: labelled stretches of a text. An answer is a `Marking`."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar
from xml.etree.ElementTree import Element

import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats
from lewidi_plugin.data.names import Spelling
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.relabelling import refuse_unclear_labels
from lewidi_plugin.data.typed_answers import written_list
from lewidi_plugin.data.votes import Votes
from lewidi_plugin.kinds.composite.kind import CompositeKind
from lewidi_plugin.kinds.composite.votes import CompositeVotes
from lewidi_plugin.kinds.control import Control, Interface
from lewidi_plugin.kinds.kind import Sample
from lewidi_plugin.kinds.spans.analysis import SpanAnalysis, analyse_spans
from lewidi_plugin.kinds.spans.control import (
    SPAN_TAGS,
    SPANS,
    SpanControl,
    configured_control,
    inferred_control,
    span_labels,
)
from lewidi_plugin.kinds.spans.markings import GivenSpan, Marking
from lewidi_plugin.kinds.spans.tabulation import SpanTabulation, listed_spans
from lewidi_plugin.kinds.spans.telling import SpanTelling
from lewidi_plugin.kinds.spans.votes import SpanVotes
from lewidi_plugin.settings import Settings
from lewidi_plugin.stats.aggregation.schemes import BALANCED_SCHEME, FINAL_SCHEME, MAJORITY_SCHEME


class SpanKind(CompositeKind):
    name = key = SPANS
    tags: ClassVar = {tag: tag for tag in SPAN_TAGS}
    has_regions = True
    schemes = (
        MAJORITY_SCHEME,
        BALANCED_SCHEME,
        "dawid_skene",
        "balanced_dawid_skene",
        FINAL_SCHEME,
    )
    telling = SpanTelling
    tabulation = SpanTabulation

    def control(self, name: str, tag: Element, interface: Interface) -> Control | str:
        target = interface.target(tag)
        if target is None:
            return tag.tag
        return configured_control(name, tag, target) or f"{tag.tag} on {target.tag}"

    def inferred_control(self, sample: Sample) -> Control | str:
        control = inferred_control(sample.name, sample.examples)
        return control or "labels on audio, or on what is no text in the task"

    def reading(self, controls: Sequence[Control]) -> str:
        marking = (own for own in controls if isinstance(own, SpanControl))
        return ", ".join(f"spans {own.name!r} on {own.field!r}" for own in marking)

    def written(self, answer: Marking) -> list[dict[str, Any]]:
        return [
            {"start": start, "end": end, "text": answer.text[start:end], "label": label}
            for start, end, label in answer.spans
        ]

    def read(self, written: Any, text: str) -> Marking:
        """Label Studio's results and their values will do, and so will [start, end, label]."""
        if not isinstance(written, list):
            raise TypeError
        return Marking.of(text, (span for one in written for span in _given_spans(one)))

    def in_cells(self, cells: "pd.Series[Any]", texts: "pd.Series[Any]") -> "pd.Series[Any] | None":
        """As doccano, Prodigy and Argilla write them."""
        written = list(map(written_list, cells))
        if not any(
            isinstance(one, list) and one and isinstance(one[0], list | dict) for one in written
        ):
            return None
        try:
            answers = [
                None if one == "" else self.read(one, str(text))
                for one, text in zip(written, texts, strict=True)
            ]
        except (AttributeError, LookupError, TypeError, ValueError):
            return None
        return pd.Series(answers, cells.index, dtype=object)

    def labels_in(self, answer: Marking) -> list[str]:
        return [span.label for span in answer.spans]

    def renamed(
        self, new_names: Mapping[str, str], dropped: Collection[str], answer: Marking
    ) -> Marking:
        return answer.relabelled(new_names)

    def text_of(self, answer: Marking) -> str:
        return answer.text

    def with_text_changed(self, change: Callable[[str], str], answer: Marking) -> Marking:
        return replace(answer, text=change(answer.text))

    def distance(self, one: Marking, other: Marking) -> float:
        return one.distance(other)

    def in_words(self, answer: Marking) -> str:
        return listed_spans(self.written(answer))

    def is_blank(self, answer: Marking) -> bool:
        return not (answer.spans or answer.misplaced)

    def fitted(self, answer: Marking, votes: CompositeVotes, item: int) -> Marking:
        labels, spelling = votes.part_labels, Spelling(votes.part_labels)
        codes = {span.label: spelling.code(span.label) for span in answer.spans}
        name_of = {given: labels[code] for given, code in codes.items() if code != MISSING}
        return answer.moved_to(votes.text[item]).relabelled(name_of)

    def finished_votes(self, votes: Votes, question: Question, settings: Settings) -> Votes:
        marked = SpanVotes.from_counted(votes, settings.labels or question.labels)
        refuse_unclear_labels(question, settings, marked, marked.having, has_sets=True)
        return marked

    def analyse(
        self, votes: Votes, settings: Settings, from_text: Floats | None = None
    ) -> SpanAnalysis:
        assert isinstance(votes, SpanVotes)
        return analyse_spans(votes, settings.ties)

    def unusable(self, settings: Settings) -> dict[str, str]:
        """A pretrained model can give their pre-labels."""
        return {
            name: why for name, why in super().unusable(settings).items() if name != "pretrained"
        }


def _given_spans(written: Any) -> list[GivenSpan]:
    if not isinstance(written, dict):
        start, end, label = written
        return [GivenSpan(int(start), int(end), None, str(label))]
    value = {key.removesuffix("_offset"): own for key, own in written.get("value", written).items()}
    text = value.get("text") if isinstance(value.get("text"), str) else None
    labels = span_labels(value) or [str(value["label"])]
    return [GivenSpan(int(value["start"]), int(value["end"]), text, label) for label in labels]


KIND = SpanKind()
