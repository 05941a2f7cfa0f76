"""A control that marks spans: the text that its offsets count in, and its results."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple

from lewidi_plugin.data.markings import GivenSpan, Marking, from_utf16
from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import encodable, field_text
from lewidi_plugin.studio.editor_text import decoded, text_of_markup
from lewidi_plugin.studio.task_data import lookup

#: Each is a control's tag, the type of its results, and the key of their labels.
SPAN_KINDS = ("labels", "paragraphlabels", "hypertextlabels")

#: The tag that shows the text.
Medium = Literal["text", "paragraphs", "hypertext"]

_MAX_OFFSET_DIGITS = 12


class _Paragraph(NamedTuple):
    #: Where it begins in the whole text.
    start: int
    text: str


@dataclass(frozen=True)
class SpanControl:
    question: Question
    #: The data field that is shown.
    field: str
    medium: Medium = "text"
    #: The key of each paragraph's text.
    text_key: str = "text"
    encoding: str = "none"
    #: Whether markup stands within the editor's page, and not in a frame.
    is_inline: bool = False
    #: Whether paragraphs are shown, and so numbered, in the order of their times in a recording.
    is_in_time_order: bool = False

    def markings(
        self, data: Mapping[str, Any], annotations: Iterable[Iterable[Mapping[str, Any]]]
    ) -> list[Marking]:
        """One for each of a task's annotations, from the values of its results."""
        parts = self._parts(data)
        starts = [0, *accumulate(len(part) + 1 for part in parts)][:-1]
        paragraphs = list(map(_Paragraph, starts, parts))
        text = encodable("\n".join(parts))
        return [
            Marking.of(text, (span for value in values for span in self._spans(value, paragraphs)))
            for values in annotations
        ]

    def _parts(self, data: Mapping[str, Any]) -> list[str]:
        """The paragraphs, or else the one text."""
        shown = lookup(data, self.field)
        if self.medium == "paragraphs" and isinstance(shown, list):
            turns = [turn if isinstance(turn, dict) else {} for turn in shown]
            if self.is_in_time_order:
                turns.sort(key=_time_order)
            return [field_text(turn.get(self.text_key)) for turn in turns]
        text = decoded(field_text(shown), self.encoding)
        return [text_of_markup(text, self.is_inline) if self.medium == "hypertext" else text]

    def _spans(self, value: Mapping[str, Any], paragraphs: list[_Paragraph]) -> Iterator[GivenSpan]:
        if "start" not in value:
            return
        start, end = _offset(value["start"]), _offset(value.get("end"))
        if self.medium == "paragraphs":
            start = _in_paragraph(paragraphs, start, _offset(value.get("startOffset")))
            end = _in_paragraph(paragraphs, end, _offset(value.get("endOffset")))
        elif isinstance(whole := value.get("globalOffsets"), dict):
            start, end = _offset(whole.get("start")), _offset(whole.get("end"))
        text = encodable(value["text"]) if isinstance(value.get("text"), str) else None
        for label in span_labels(value):
            yield GivenSpan(start, end, text, self.question.aliases.get(label, label))


def span_labels(value: Mapping[str, Any]) -> list[str]:
    stored = next((value[kind] for kind in SPAN_KINDS if kind in value), None)
    labels = stored if isinstance(stored, list) else [stored]
    return [str(label) for label in labels if label not in (None, "")]


def medium_of(value: Mapping[str, Any]) -> Medium | None:
    """What a result was marked on, by its shape. None for a stretch of time, or anything else."""
    if "start" not in value or "channel" in value or "instant" in value:
        return None
    if "startOffset" in value:
        return "hypertext" if _offset(value["start"]) is None else "paragraphs"
    return "text" if "text" in value or _offset(value["start"]) is not None else None


def _time_order(turn: Mapping[str, Any]) -> tuple[float, float]:
    """The editor takes a start of 0 for none, and puts those last."""
    start, end, duration = (as_number(str(turn.get(key))) for key in ("start", "end", "duration"))
    return (start, end or start + (duration or 0)) if start else (math.inf, 0)


def _offset(value: object) -> int | None:
    digits = str(value).removesuffix(".0")
    return int(digits) if digits.isdecimal() and len(digits) <= _MAX_OFFSET_DIGITS else None


def _in_paragraph(
    paragraphs: list[_Paragraph], number: int | None, offset: int | None
) -> int | None:
    """Here alone, Label Studio counts an emoji as two."""
    if number is None or offset is None or number >= len(paragraphs):
        return None
    paragraph = paragraphs[number]
    return paragraph.start + from_utf16(paragraph.text, offset)
