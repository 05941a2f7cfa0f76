"""A span control's part of a data set: a record for each item, and its hard spans as tags."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lewidi_plugin.data.arrays import MISSING
from lewidi_plugin.data.markings import Span
from lewidi_plugin.data.tokens import token_offsets
from lewidi_plugin.readers.manifest import RULING_COLUMN, SPANS_COLUMN
from lewidi_plugin.stats.spans.records import HardSpan
from lewidi_plugin.stats.spans.results import SpanAnalysis

#: A tag of the BIO scheme: outside any span.
_OUTSIDE = "O"

_SPAN_FIELDS = [("start", pa.int64()), ("end", pa.int64()), ("label", pa.string())]
_SPANS_TYPE = pa.list_(pa.struct(_SPAN_FIELDS))
_HARD_TYPE = pa.list_(
    pa.struct(
        [*_SPAN_FIELDS, ("text", pa.string()), ("support", pa.float64()), ("tied", pa.bool_())]
    )
)
_SOFT_TYPE = pa.list_(pa.struct([*_SPAN_FIELDS[:2], ("probabilities", pa.list_(pa.float64()))]))


def span_columns(analysis: SpanAnalysis) -> dict[str, pa.Array]:
    """Those that only spans have, with the votes first."""
    votes, items = analysis.votes, range(len(analysis.votes.items))
    of_vote = pa.array(map(_as_records, analysis.spans.of_vote), _SPANS_TYPE)
    columns = {SPANS_COLUMN: pa.ListArray.from_arrays(votes.starts.astype(np.int32), of_vote)}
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
        _tagged(votes.text[item], analysis.hard_spans(analysis.main_scheme, item)) for item in items
    ]
    columns["tokens"] = pa.array((tokens for tokens, _ in tagged), pa.list_(pa.string()))
    columns[tags_column(analysis)] = pa.array((tags for _, tags in tagged), pa.list_(pa.string()))
    if votes.rulings:
        ruled = (_as_records(analysis.spans.of_ruling.get(item)) for item in items)
        columns[RULING_COLUMN] = pa.array(ruled, _SPANS_TYPE)
    return columns


def tags_column(analysis: SpanAnalysis) -> str:
    """Plain `tags` are those of the items' own labels, so any others carry their scheme's name."""
    return f"tags_{analysis.main_scheme}" if analysis.withheld else "tags"


def _as_records(spans: Sequence[Span] | None) -> list[dict[str, Any]] | None:
    return None if spans is None else [span._asdict() for span in spans]


def write_as_text(parquet_file: Path, analysis: SpanAnalysis) -> None:
    """Beside a split's Parquet file: the same as JSON Lines, and its tags in CoNLL's form."""
    batches = pq.ParquetFile(parquet_file).iter_batches(1_000)
    tags = tags_column(analysis)
    conll_ending = f".{analysis.main_scheme}.conll" if analysis.withheld else ".conll"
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
