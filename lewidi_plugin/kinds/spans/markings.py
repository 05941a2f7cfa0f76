"""One person's spans on one text, and how spans are fitted to a text."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self


class Span(NamedTuple):
    """Offsets count Unicode code points, as Python and Label Studio do. `end` is not included."""

    start: int
    end: int
    label: str


class GivenSpan(NamedTuple):
    """As a source has it. Offsets that are unusable are None, and so is a text that is not
    given."""

    start: int | None
    end: int | None
    text: str | None
    label: str


@dataclass(frozen=True, slots=True, order=True)
class Marking:
    text: str
    #: Sorted, each once, and without white space at their edges.
    spans: tuple[Span, ...] = ()
    #: How many spans were moved to where their own text is, and how many found no place.
    repaired: int = field(default=0, compare=False)
    misplaced: int = field(default=0, compare=False)

    @classmethod
    def of(cls, text: str, given: Iterable[GivenSpan]) -> Self:
        spans = set()
        repaired = misplaced = 0
        for one in given:
            fits = _fits(text, one.start, one.end, one.text)
            place = (one.start, one.end) if fits else _repair(text, one)
            span = place and _trimmed(text, Span(place[0] or 0, place[1] or 0, one.label))
            if span is None:
                misplaced += 1
                continue
            spans.add(span)
            if not fits:
                repaired += 1
        return cls(text, tuple(sorted(spans)), repaired, misplaced)

    def relabelled(self, name_of: Mapping[str, str | None]) -> "Marking":
        """Without the spans whose label has None there. Other labels stay as they are."""
        named = ((span, name_of.get(span.label, span.label)) for span in self.spans)
        spans = {span._replace(label=label) for span, label in named if label is not None}
        return replace(self, spans=tuple(sorted(spans)))

    def distance(self, other: "Marking") -> float:
        """1 − the mean of the exact and the overlap F1."""
        exact = set(self.spans).intersection(other.spans)
        mine, theirs = (
            sorted({*own.spans} - exact, key=lambda span: span.end) for own in (self, other)
        )
        overlapping = 0
        # To give each span the partner that ends first matches as many as can be matched.
        for span in mine:
            for one in theirs:
                if one.label == span.label and one.start < span.end and span.start < one.end:
                    theirs.remove(one)
                    overlapping += 1
                    break
        spans = len(self.spans) + len(other.spans)
        return 1 - (2 * len(exact) + overlapping) / spans if spans else 0.0

    def moved_to(self, text: str) -> "Marking":
        """For two copies of a text that differ, as in their spacing."""
        if text == self.text:
            return self
        given = (
            GivenSpan(start, end, self.text[start:end], label) for start, end, label in self.spans
        )
        moved = Marking.of(text, given)
        return Marking(
            text, moved.spans, self.repaired + moved.repaired, self.misplaced + moved.misplaced
        )


def _fits(text: str, start: int | None, end: int | None, own_text: str | None) -> bool:
    if start is None or end is None or not 0 <= start < end <= len(text):
        return False
    return not own_text or _letters(text[start:end]) == _letters(own_text)


def _letters(text: str) -> str:
    """Without white space. Label Studio writes a span's line break as a backslash and an n."""
    return "".join(text.replace("\\n", "").split())


def _repair(text: str, span: GivenSpan) -> tuple[int, int] | None:
    """Where the span's own text is, if that leaves no doubt."""
    if not span.text or not span.text.strip():
        return None
    if span.start is not None and span.end is not None and not text.isascii():
        # Spans that a script in a browser made.
        start, end = (from_utf16(text, offset) for offset in (span.start, span.end))
        if _fits(text, start, end, span.text):
            return start, end
    for own in dict.fromkeys([span.text.strip(), span.text.replace("\\n", "\n").strip()]):
        start = text.find(own)
        if own and start >= 0:
            return (start, start + len(own)) if text.find(own, start + 1) < 0 else None
    return None


def from_utf16(text: str, offset: int) -> int:
    """The offset in code points, from one in which an emoji counts as two."""
    units = text.encode("utf-16-le", "surrogatepass")[: 2 * max(offset, 0)]
    return len(units.decode("utf-16-le", "surrogatepass"))


def _trimmed(text: str, span: Span) -> Span | None:
    """None if it is only white space."""
    marked = text[span.start : span.end]
    start = span.end - len(marked.lstrip())
    end = span.start + len(marked.rstrip())
    return Span(start, end, span.label) if start < end else None
