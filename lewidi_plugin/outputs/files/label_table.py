"""The label table, in each format that `-o` writes.

Its columns follow from the options and the declared labels, never from the votes, so that a nightly
job gets the same ones every night.
"""

import csv
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from lewidi_plugin.data.arrays import named_values
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.readers.layouts.lewidi_json import lewidi_document
from lewidi_plugin.stats.aggregation.aggregator import centres
from lewidi_plugin.stats.results import Analysis

Record = dict[str, Any]

_COLUMNS = {
    "item": pa.string(),
    "control": pa.string(),
    "scheme": pa.string(),
    "label": pa.string(),
    "votes": pa.int64(),
    "finished": pa.bool_(),
    "tied": pa.bool_(),
    "entropy": pa.float64(),
    "mean": pa.float64(),
    "median": pa.float64(),
    "soft": pa.string(),
}
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


@dataclass(frozen=True)
class LabelTable:
    """One row for each control, scheme and item with at least `least_votes` votes."""

    analyses: Sequence[Analysis]
    schemes: Sequence[str]
    #: The votes that make an item finished.
    min_votes: int
    least_votes: int = 1
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        for data in (analysis.votes.data for analysis in self.analyses if len(analysis.votes)):
            check_kept(self.keep, data)

    @property
    def probability_columns(self) -> dict[str, str]:
        declared = (a.labels for a in self.analyses if a.votes.label_set.declared)
        return {f"p_{label}": label for labels in declared for label in labels}

    @property
    def kept_columns(self) -> dict[str, str]:
        taken = {*_COLUMNS, *self.probability_columns}
        return {f"data.{name}" if name in taken else name: name for name in self.keep}

    @property
    def schema(self) -> pa.Schema:
        numbers = dict.fromkeys(self.probability_columns, pa.float64())
        return pa.schema(_COLUMNS | numbers | dict.fromkeys(self.kept_columns, pa.string()))

    def records(self) -> Iterator[tuple[int, Record]]:
        """Each row, with its item's index."""
        for analysis in self.analyses:
            for scheme in self.schemes:
                if scheme in analysis.schemes:
                    yield from self._records(analysis, scheme)

    def _records(self, analysis: Analysis, scheme: str) -> Iterator[tuple[int, Record]]:
        votes, labels = analysis.votes, analysis.schemes[scheme]
        sizes, finished = votes.counts.sum(axis=1), analysis.finished(self.min_votes)
        ordered = votes.scale != "nominal"
        middles = centres(labels.soft, votes.label_set.numbers) if ordered else None
        zero = dict.fromkeys(analysis.labels, 0.0)
        probabilities = self.probability_columns
        kept = votes.data.reindex(columns=list(self.kept_columns.values())).to_numpy(object)
        kept = np.where(pd.isna(kept), np.array(None), kept)
        kept_columns = list(self.kept_columns)
        for index in np.flatnonzero(sizes >= self.least_votes).tolist():
            soft = named_values(analysis.labels, labels.soft[index])
            record = {
                "item": votes.items[index],
                "control": votes.name,
                "scheme": scheme,
                "label": analysis.hard_label(labels.hard[index]),
                "votes": int(sizes[index]),
                "finished": bool(finished[index]),
                "tied": bool(labels.tied[index]),
                "entropy": float(analysis.entropy[index]),
                "mean": middles and float(middles[0][index]),
                "median": middles and float(middles[1][index]),
                "soft": soft,
            }
            record |= {c: soft.get(label, zero.get(label)) for c, label in probabilities.items()}
            yield index, record | dict(zip(kept_columns, kept[index], strict=True))


def check_kept(keep: Iterable[str], data: pd.DataFrame) -> None:
    if absent := [name for name in keep if name not in data]:
        raise InputError(
            f"No item has the field {listing(absent)}. Give --keep one of {listing(data.columns)}."
        )


def check_output(path: Path, inputs: Sequence[Path]) -> None:
    """Refuse a wrong -o before any work is done."""
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_WRITERS)}.")
    refuse_overwriting(path, inputs)


def refuse_overwriting(path: Path, inputs: Sequence[Path]) -> None:
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is a source, and writing to it would lose the votes. Change -o.")


def write_labels(path: Path, table: LabelTable) -> None:
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](file, table)


def _write_csv(file: BinaryIO, table: LabelTable, delimiter: str = ",") -> None:
    # Without the byte-order mark, Excel garbles whatever is not ASCII.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(_cell, table.schema.names))
    writer.writerows(map(_cell, record.values()) for _, record in table.records())
    text.detach()


def _cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = value if isinstance(value, str) else _json(value)
    return f"'{text}" if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text) else text


def _write_json_lines(file: BinaryIO, table: LabelTable) -> None:
    file.writelines(f"{_json(record)}\n".encode(errors="replace") for _, record in table.records())


def _write_parquet(file: BinaryIO, table: LabelTable) -> None:
    schema, records = table.schema, (record for _, record in table.records())
    texts = [column.name for column in schema if column.type == pa.string()]
    with pq.ParquetWriter(file, schema) as writer:
        while part := list(islice(records, 50_000)):
            for record in part:
                record |= {
                    n: _json(record[n]) for n in texts if not isinstance(record[n], str | None)
                }
            writer.write_table(pa.Table.from_pylist(part, schema))


def _write_lewidi(file: BinaryIO, table: LabelTable) -> None:
    if len(table.analyses) > 1 or len(table.schemes) > 1:
        raise InputError("LeWiDi JSON holds one label an item. Choose one --control and --scheme.")
    extra = ["scheme", "finished", "tied", "entropy", *table.kept_columns]
    document = lewidi_document(table.analyses[0], table.records(), extra)
    file.write(json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace"))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


_WRITERS: dict[str, Callable[[BinaryIO, LabelTable], None]] = {
    ".csv": _write_csv,
    ".tsv": lambda file, table: _write_csv(file, table, "\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".json": _write_lewidi,
}
