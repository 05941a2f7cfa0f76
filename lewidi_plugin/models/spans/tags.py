"""Spans as a tag for each token: outside any span, or beginning or going on with one of a label."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Protocol

import numpy as np

from lewidi_plugin.data.arrays import Floats, Ints
from lewidi_plugin.kinds.spans.markings import Span
from lewidi_plugin.models.text.vectors import VectorCache

#: The label with the code n has the tags 2n + 1, which begins a span, and 2n + 2.
OUTSIDE = 0
#: In log odds: what it costs to begin a span right after another, and to begin one with a token
#: that was taken to go on with one.
_ADJOINING = 2.0
_HEADLESS = 1.0
_LEAST_PROBABILITY = 1e-9


@dataclass(frozen=True)
class SpanPrediction:
    #: For each text, its spans: `start`, `end`, `text`, `label` and `score`.
    spans: Sequence[list[dict[str, Any]]]
    #: For each text, the mean score of its spans. Without any, it is that of the least sure token.
    scores: Sequence[float]

    @classmethod
    def of(cls, marked: Iterable[tuple[list[dict[str, Any]], float]]) -> "SpanPrediction":
        each = list(marked)
        return cls([spans for spans, _ in each], [score for _, score in each])

    def abstains(self, row: int) -> bool:
        return False

    def label(self, row: int) -> list[dict[str, Any]]:
        return self.spans[row]

    def score(self, row: int) -> float:
        return self.scores[row]


class SpanModel(Protocol):
    """As `Model`, for spans. Their offsets count in the texts just as those are given."""

    @property
    def version(self) -> str: ...

    def load(self) -> None: ...

    def predict(
        self,
        texts: Sequence[str],
        cache: VectorCache | None = None,
        *,
        unseen_as: Sequence[str] | None = None,
    ) -> SpanPrediction: ...

    def to_bytes(self) -> bytes: ...


def tags_of(spans: Iterable[Span], tokens: Ints, labels: Sequence[str]) -> Ints:
    """Of spans that overlap, the longer one counts."""
    tags = np.full(len(tokens), OUTSIDE)
    for start, end, label in sorted(spans, key=lambda span: span.start - span.end):
        first, after = tokens[:, 1].searchsorted(start, "right"), tokens[:, 0].searchsorted(end)
        if first < after and (tags[first:after] == OUTSIDE).all():
            tags[first:after] = 2 * labels.index(label) + 2
            tags[first] -= 1
    return tags


def marked(
    text: str, tokens: Ints, soft: Floats, labels: Sequence[str], readiness: float = 0.0
) -> tuple[list[dict[str, Any]], float]:
    """The likeliest spans, and their score, from tokens × tags. `readiness` adds to the log odds of
    every token's being in a span."""
    scores = np.log(soft.clip(min=_LEAST_PROBABILITY))
    scores[:, OUTSIDE] -= readiness
    scores[:, 1::2] = np.logaddexp(scores[:, 1::2], scores[:, 2::2] - _HEADLESS)
    tags = _likeliest_tags(scores)
    edges = np.append(np.flatnonzero((tags % 2 == 1) | (tags == OUTSIDE)), len(tags))
    spans: list[dict[str, Any]] = []
    for first, after in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        if (tag := tags[first]) != OUTSIDE:
            start, end = int(tokens[first, 0]), int(tokens[after - 1, 1])
            score = round(float(soft[first:after, tag : tag + 2].sum(axis=1).mean()), 4)
            place = {"start": start, "end": end, "text": text[start:end]}
            spans.append(place | {"label": labels[tag // 2], "score": score})
    sureness = fmean(one["score"] for one in spans) if spans else soft[:, OUTSIDE].min(initial=1)
    return spans, round(float(sureness), 4)


def _likeliest_tags(scores: Floats) -> Ints:
    """Viterbi's algorithm. A span can go on only where one of its label is."""
    size = scores.shape[1]
    steps = np.zeros((size, size))
    steps[1:, 1::2], steps[:, 2::2] = -_ADJOINING, -np.inf
    for begins in range(1, size, 2):
        steps[begins : begins + 2, begins + 1] = 0

    best, came_from = np.where(np.arange(size) == OUTSIDE, 0, -np.inf), []
    for own in scores:
        ways = best[:, None] + steps
        came_from.append(ways.argmax(axis=0))
        best = ways.max(axis=0) + own
    tags = [int(best.argmax())]
    for earlier in came_from[:0:-1]:
        tags.append(earlier[tags[-1]])
    return np.array(tags[::-1][: len(scores)], dtype=int)
