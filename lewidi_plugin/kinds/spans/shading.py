"""A text with its spans drawn in, each shaded by its support."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup, escape

from lewidi_plugin.kinds.spans.markings import Span
from lewidi_plugin.kinds.spans.records import SoftStretch
from lewidi_plugin.telling.blocks import Drawn

#: The shades, from the faintest to full support.
SHADES = 4

_LEAST_SHOWN = 0.005


class _Mark(NamedTuple):
    start: int
    end: int
    #: From 1 to `SHADES`.
    shade: int
    #: What is written after it, such as its label.
    note: str


def shaded(text: str, stretches: Sequence[SoftStretch], most: int | None = None) -> Drawn:
    """With `most`, about that many characters, from shortly before the first mark."""
    marks = []
    for stretch in stretches:
        labels = sorted(stretch["labels"].items(), key=lambda label: -label[1])
        note = ", ".join(f"{label} {share:.0%}" for label, share in labels if share >= _LEAST_SHOWN)
        if note:
            shade = max(1, round(sum(stretch["labels"].values()) * SHADES))
            marks.append(_Mark(stretch["start"], stretch["end"], shade, note))
    start, end = 0, len(text)
    if most is not None and end > most:
        start = max(0, marks[0].start - most // 4) if marks else 0
        end = min(end, start + most)
    return _with_plain_text(text, [mark for mark in marks if mark.start < end], start, end)


def marked(text: str, spans: Iterable[Span]) -> Drawn:
    """One person's spans, which may nest. Each label stands after the end of its span."""
    ending: dict[int, list[str]] = defaultdict(list)
    depth_change: Counter[int] = Counter()
    for span in spans:
        ending[span.end].append(span.label)
        depth_change.update({span.start: 1, span.end: -1})
    marks = []
    depth = 0
    for start, end in pairwise(sorted(depth_change)):
        depth += depth_change[start]
        if depth:
            marks.append(_Mark(start, end, min(depth + 1, SHADES), ", ".join(ending[end])))
    return _with_plain_text(text, marks, 0, len(text))


def _with_plain_text(text: str, marks: Iterable[_Mark], first: int, last: int) -> Drawn:
    pieces = [Markup("…")] if first else []
    place = first
    for start, end, shade, after in marks:
        pieces.append(escape(text[place:start]))
        pieces.append(
            Markup('<mark class="shade-{}">{}</mark>').format(shade, text[start : min(end, last)])
        )
        if after:
            pieces.append(Markup("<sub><bdi>{}</bdi></sub>").format(after))
        place = end
    pieces.append(escape(text[place:last] + ("…" if last < len(text) else "")))
    return Drawn(Markup().join(pieces), text)
