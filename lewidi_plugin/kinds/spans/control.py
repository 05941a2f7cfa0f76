"""A control that marks spans: the text that its offsets count in, and its results."""

import math
import zlib
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Any, Literal, NamedTuple, cast
from xml.etree.ElementTree import Element

from lewidi_plugin.data.names import as_number
from lewidi_plugin.data.questions import Question
from lewidi_plugin.data.texts import encodable, field_text, turn_keys
from lewidi_plugin.kinds.control import (
    CODECS,
    AnswerReader,
    Control,
    Fields,
    ShownText,
    decoded,
    is_on,
    label_question,
    lookup,
    only_variable,
    shows_text,
)
from lewidi_plugin.kinds.spans.markings import GivenSpan, Marking, from_utf16
from lewidi_plugin.kinds.spans.markup import text_of_markup

SPANS = "spans"
#: Each is a control's tag, the type of its results, and the key of their labels.
SPAN_TAGS = ("labels", "paragraphlabels", "hypertextlabels")

#: The tag that shows the text.
Medium = Literal["text", "paragraphs", "hypertext"]

_MAX_OFFSET_DIGITS = 12
#: How much a span speaks for a field whose text it fits.
_EXACT_FIT = 2
_REPAIRED_FIT = 1


class _Reading(NamedTuple):
    """What a config would say about the text of a `SpanControl`."""

    field: str
    text_key: str = "text"
    encoding: str = "none"
    is_inline: bool = False
    is_in_time_order: bool = False


class _Paragraph(NamedTuple):
    #: Where it begins in the whole text.
    start: int
    text: str


@dataclass(frozen=True)
class SpanControl(Control):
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
    #: The control's tag in lower case, and the name of the one that it labels.
    tag: str = SPAN_TAGS[0]
    to_name: str = ""

    def reader(self, data: Fields) -> AnswerReader:
        """An annotation without a result has marked nothing."""
        parts = self._parts(data)
        starts = [0, *accumulate(len(part) + 1 for part in parts)][:-1]
        paragraphs = list(map(_Paragraph, starts, parts))
        text = encodable("\n".join(parts))
        return lambda values: Marking.of(
            text, (span for value in values for span in self._spans(value, paragraphs))
        )

    def text(self, data: Fields, fields: Sequence[str] = ()) -> str:
        """Offsets count in it, so no other field will do."""
        return encodable("\n".join(self._parts(data)))

    def results(self, written: Sequence[Fields], data: Fields) -> list[dict[str, Any]]:
        alias_of = {shown: alias for alias, shown in reversed(list(self.question.aliases.items()))}
        parts = self._parts(data)
        return [
            {
                "id": f"{zlib.crc32(self.name.encode()):x}-{one['start']}",
                "from_name": self.name,
                "to_name": self.to_name,
                "type": self.tag,
                "score": one["score"],
                "value": self._place(one["start"], one["end"], parts)
                | {"text": one["text"], self.tag: [alias_of.get(one["label"], one["label"])]},
            }
            for one in written
        ]

    def _place(self, start: int, end: int, parts: Sequence[str]) -> dict[str, Any]:
        if self.medium == "text":
            return {"start": start, "end": end}
        if self.medium == "hypertext":
            # Without paths to its nodes, the editor goes by the offsets in the whole text.
            no_nodes = {"start": "", "end": "", "startOffset": 0, "endOffset": 0}
            return no_nodes | {"globalOffsets": {"start": start, "end": end}}
        starts, place = [0, *accumulate(len(part) + 1 for part in parts)], dict[str, Any]()
        for side, offset in (("start", start), ("end", end)):
            number = bisect_right(starts, offset) - 1
            before = parts[number][: offset - starts[number]]
            place |= {
                side: str(number),
                f"{side}Offset": len(before.encode("utf-16-le", "surrogatepass")) // 2,
            }
        return place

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
    stored = next((value[kind] for kind in SPAN_TAGS if kind in value), None)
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


def configured_control(name: str, tag: Element, target: Element) -> SpanControl | None:
    """None unless the target shows just the text of one data field."""
    variable = only_variable(target)
    if variable is None or not shows_text(target) or "{{" in name:
        return None
    medium = cast(Medium, target.tag.lower())
    shown = ShownText.of(target)
    question = label_question(name, tag, SPANS)
    return SpanControl(
        question,
        variable,
        medium,
        shown.text_key,
        shown.encoding,
        is_inline=is_on(target, "inline"),
        is_in_time_order=is_on(target, "contextscroll"),
        tag=tag.tag.lower(),
        to_name=target.attrib["name"],
        shown=(shown,),
        takes_prelabels=bool(question.labels),
    )


def inferred_control(name: str, examples: Sequence[tuple[Fields, Fields]]) -> SpanControl | None:
    """On the data field that most of its spans fit, and in the way of reading it that they fit."""
    fitting: Counter[_Reading] = Counter()
    media = [medium for _, value in examples if (medium := medium_of(value))]
    if len(media) * 2 < len(examples):
        return None

    def control(reading: _Reading) -> SpanControl:
        return SpanControl(Question(name, kind=SPANS), medium=media[0], **reading._asdict())

    for data, value in examples:
        for field, cell in data.items():
            for reading in _readings(field, cell, media[0]):
                marking = control(reading).reader(data)([value])
                # A span without its own text fits any field that is long enough.
                if marking.spans and ("text" in value or field == "text" or " " in marking.text):
                    fitting[reading] += _REPAIRED_FIT if marking.repaired else _EXACT_FIT
    if not fitting:
        return None
    return control(max(fitting, key=lambda one: (fitting[one], one.field == "text")))


def _readings(field: str, cell: object, medium: Medium) -> list[_Reading]:
    """Of those that fit equally well, the first is taken."""
    if medium == "paragraphs":
        return [
            _Reading(field, key, is_in_time_order=is_sorted)
            for key in turn_keys(cell)
            for is_sorted in (False, True)
        ]
    if not isinstance(cell, str):
        return []
    return [
        _Reading(field, encoding=encoding, is_inline=is_inline)
        for encoding in ("none", *reversed(CODECS))
        for is_inline in ([False, True] if medium == "hypertext" else [False])
    ]
