"""Spans for programs: a row for each, a data set with tags too, and a column on the task."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from lewidi_plugin.data.arrays import MISSING, Ints
from lewidi_plugin.kinds.analysis import main_scheme
from lewidi_plugin.kinds.composite.outputs import CompositeTabulation
from lewidi_plugin.kinds.spans.analysis import HardSpan, SpanAnalysis
from lewidi_plugin.kinds.spans.control import SPANS
from lewidi_plugin.kinds.spans.markings import Marking
from lewidi_plugin.kinds.tabulation import ITEM_COLUMNS, STATE_COLUMNS, Column, Rows
from lewidi_plugin.kinds.words import token_offsets
from lewidi_plugin.telling.wording import short

#: A tag of the BIO scheme: outside any span.
_OUTSIDE = "O"

_SPAN_FIELDS = [("start", pa.int64()), ("end", pa.int64()), ("label", pa.string())]
_HARD_TYPE = pa.list_(
    pa.struct(
        [*_SPAN_FIELDS, ("text", pa.string()), ("support", pa.float64()), ("tied", pa.bool_())]
    )
)
_SOFT_TYPE = pa.list_(pa.struct([*_SPAN_FIELDS[:2], ("probabilities", pa.list_(pa.float64()))]))
_SPAN_COLUMNS = {
    "start": pa.int64(),
    "end": pa.int64(),
    "text": pa.string(),
    "label": pa.string(),
    "support": pa.float64(),
    "tied": pa.bool_(),
}
_COLUMN_CHARACTERS = 200


class SpanTabulation(CompositeTabulation[SpanAnalysis]):
    columns: ClassVar = ITEM_COLUMNS | _SPAN_COLUMNS | STATE_COLUMNS
    folder = votes_column = SPANS
    task_category = "token-classification"
    task_column_names = (SPANS,)
    answer_type = pa.list_(pa.struct(_SPAN_FIELDS))

    def rows(self, scheme: str, items: Ints, wanted: Collection[str]) -> tuple[Ints, Rows]:
        """An item without a span has one row, in which a span's own cells are empty."""
        is_tied = self.analysis.tied(scheme)
        by_item: list[Sequence[Mapping[str, object]]] = [
            self.analysis.hard_spans(scheme, item) or [{"tied": bool(is_tied[item])}]
            for item in items.tolist()
        ]
        spans = [span for own in by_item for span in own]
        rows = {name: Column.listing([span.get(name) for span in spans]) for name in _SPAN_COLUMNS}
        return np.repeat(items, list(map(len, by_item))), rows

    def result_columns(self) -> dict[str, pa.Array]:
        analysis = self.analysis
        votes, items = analysis.votes, range(len(analysis.votes.items))
        columns = {}
        for name, merged in analysis.shown_schemes.items():
            soft = (
                [
                    {
                        "start": stretch["start"],
                        "end": stretch["end"],
                        "probabilities": [
                            stretch["labels"].get(label, 0.0) for label in analysis.labels
                        ],
                    }
                    for stretch in analysis.soft_stretches(merged.labels.soft, item)
                ]
                for item in items
            )
            columns[f"soft_{name}"] = pa.array(soft, _SOFT_TYPE)
            columns[f"hard_{name}"] = pa.array(
                (analysis.hard_spans(name, item) for item in items), _HARD_TYPE
            )
        tagged = [
            _tagged(votes.text[item], analysis.hard_spans(analysis.main_scheme, item))
            for item in items
        ]
        columns["tokens"] = pa.array((tokens for tokens, _ in tagged), pa.list_(pa.string()))
        columns[tags_column(analysis)] = pa.array(
            (tags for _, tags in tagged), pa.list_(pa.string())
        )
        return columns

    def write_beside(self, parquet_file: Path) -> None:
        """The same as JSON Lines, and its tags in CoNLL's form."""
        import pyarrow.parquet as pq

        analysis = self.analysis
        batches = pq.ParquetFile(parquet_file).iter_batches(1_000)
        tags = tags_column(analysis)
        conll_ending = f".{analysis.main_scheme}.conll" if analysis.withheld_schemes else ".conll"
        options: Mapping[str, Any] = {"encoding": "utf-8", "newline": "\n"}
        with (
            parquet_file.with_suffix(".jsonl").open("w", **options) as lines,
            parquet_file.with_suffix(conll_ending).open("w", **options) as conll,
        ):
            for record in (record for batch in batches for record in batch.to_pylist()):
                print(json.dumps(record, ensure_ascii=False), file=lines)
                for token, tag in zip(record["tokens"], record[tags], strict=True):
                    print("".join(token.split()), tag, sep="\t", file=conll)
                if record["tokens"]:
                    print(file=conll)

    @classmethod
    def in_words(cls, result: Mapping[str, Any]) -> str:
        return listed_spans(result["hard"][main_scheme(result["hard"])])

    def _as_ballot(self, answer: Marking) -> Any:
        return answer.spans


def listed_spans(spans: Iterable[Mapping[str, Any]]) -> str:
    listed = "; ".join(f"{span['label']}: {' '.join(span['text'].split())}" for span in spans)
    return short(listed, _COLUMN_CHARACTERS) or "(none)"


def tags_column(analysis: SpanAnalysis) -> str:
    """Plain `tags` are those of the items' own labels, so any others carry their scheme's name."""
    return f"tags_{analysis.main_scheme}" if analysis.withheld_schemes else "tags"


def _tagged(text: str, spans: Sequence[HardSpan]) -> tuple[list[str], list[str]]:
    """The tokens and their BIO tags. Under a ruling's nested spans, the shortest counts."""
    starts, ends = token_offsets(text).T
    owner = np.full(len(starts), MISSING)
    by_length = sorted(spans, key=lambda span: span["start"] - span["end"])
    for place, span in enumerate(by_length):
        first = np.searchsorted(ends, span["start"], side="right")
        owner[first : np.searchsorted(starts, span["end"])] = place
    tags = []
    before = MISSING
    for place in owner.tolist():
        if place == MISSING:
            tags.append(_OUTSIDE)
        else:
            # CoNLL's columns are split at white space.
            label = "_".join(by_length[place]["label"].split())
            tags.append(f"{'I' if place == before else 'B'}-{label}")
        before = place
    return [text[start:end] for start, end in zip(starts, ends, strict=True)], tags
