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
from functools import cached_property, partial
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
from lewidi_plugin.outputs.files.lewidi_json import lewidi_entry
from lewidi_plugin.stats.aggregation.summaries import centres
from lewidi_plugin.stats.results import Analysis

#: A column's name → its value. Which columns there are depends on the options.
LabelRow = dict[str, Any]

_FIXED_COLUMNS = {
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
_PARQUET_ROWS_AT_ONCE = 50_000
#: What makes a spreadsheet run a cell as a formula, in full-width characters too.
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
    #: The data fields to write.
    keep: Sequence[str] = ()

    def __post_init__(self) -> None:
        for analysis in self.analyses:
            if len(analysis.votes):
                check_kept(self.keep, analysis.votes.data)

    @cached_property
    def probability_columns(self) -> dict[str, str]:
        """A column's name → its label."""
        declared = [analysis for analysis in self.analyses if analysis.votes.label_set.declared]
        return {f"p_{label}": label for analysis in declared for label in analysis.labels}

    @cached_property
    def kept_columns(self) -> dict[str, str]:
        """A column's name → its data field."""
        taken = {*_FIXED_COLUMNS, *self.probability_columns}
        return {(f"data.{name}" if name in taken else name): name for name in self.keep}

    @property
    def schema(self) -> pa.Schema:
        numbers = dict.fromkeys(self.probability_columns, pa.float64())
        texts = dict.fromkeys(self.kept_columns, pa.string())
        return pa.schema(_FIXED_COLUMNS | numbers | texts)

    def rows(self) -> Iterator[LabelRow]:
        for analysis in self.analyses:
            for scheme in self.schemes:
                if scheme in analysis.schemes:
                    yield from self.rows_of(analysis, scheme)

    def items_of(self, analysis: Analysis) -> list[int]:
        items: list[int] = np.flatnonzero(analysis.votes.sizes >= self.least_votes).tolist()
        return items

    def rows_of(self, analysis: Analysis, scheme: str) -> Iterator[LabelRow]:
        """One for each of `items_of`."""
        votes = analysis.votes
        labels = analysis.schemes[scheme]
        finished = analysis.finished(self.min_votes)
        middles = (
            centres(labels.soft, votes.label_set.numbers) if votes.label_set.is_ordered else None
        )
        # The column of another control's label stays empty.
        no_probability = dict.fromkeys(analysis.labels, 0.0)
        kept = votes.data.reindex(columns=list(self.kept_columns.values())).to_numpy(object)
        kept = np.where(pd.isna(kept), np.array(None), kept)
        for item in self.items_of(analysis):
            soft = named_values(analysis.labels, labels.soft[item])
            row = {
                "item": votes.items[item],
                "control": votes.name,
                "scheme": scheme,
                "label": analysis.hard_label(labels.hard[item]),
                "votes": int(votes.sizes[item]),
                "finished": bool(finished[item]),
                "tied": bool(labels.tied[item]),
                "entropy": float(analysis.entropy[item]),
                "mean": float(middles.mean[item]) if middles else None,
                "median": float(middles.median[item]) if middles else None,
                "soft": soft,
            }
            for column, label in self.probability_columns.items():
                row[column] = soft.get(label, no_probability.get(label))
            row.update(zip(self.kept_columns, kept[item], strict=True))
            yield row


def check_kept(keep: Iterable[str], data: pd.DataFrame) -> None:
    if absent := [name for name in keep if name not in data]:
        raise InputError(
            f"No item has the field {listing(absent)}. Give --keep one of {listing(data.columns)}."
        )


def check_table_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_WRITERS)}.")


def write_labels(path: Path, table: LabelTable) -> None:
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](file, table)


def _write_csv(file: BinaryIO, table: LabelTable, delimiter: str = ",") -> None:
    # Without the byte-order mark, Excel garbles whatever is not ASCII.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(_cell, table.schema.names))
    writer.writerows(map(_cell, row.values()) for row in table.rows())
    text.detach()


def _cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = value if isinstance(value, str) else _json(value)
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _write_json_lines(file: BinaryIO, table: LabelTable) -> None:
    file.writelines(f"{_json(row)}\n".encode(errors="replace") for row in table.rows())


def _write_parquet(file: BinaryIO, table: LabelTable) -> None:
    schema = table.schema
    text_columns = [column.name for column in schema if column.type == pa.string()]
    rows = table.rows()
    with pq.ParquetWriter(file, schema) as writer:
        while part := list(islice(rows, _PARQUET_ROWS_AT_ONCE)):
            for row in part:
                for name in text_columns:
                    if not isinstance(row[name], str | None):
                        row[name] = _json(row[name])
            writer.write_table(pa.Table.from_pylist(part, schema))


def _write_lewidi(file: BinaryIO, table: LabelTable) -> None:
    if len(table.analyses) > 1 or len(table.schemes) > 1:
        raise InputError("LeWiDi JSON holds one label an item. Choose one --control and --scheme.")
    [analysis] = table.analyses
    extra = ["scheme", "finished", "tied", "entropy", *table.kept_columns]
    document = {
        row["item"]: lewidi_entry(analysis, item, row, extra)
        for item, row in zip(table.items_of(analysis), table.rows(), strict=True)
    }
    file.write(json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace"))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


_WRITERS: dict[str, Callable[[BinaryIO, LabelTable], None]] = {
    ".csv": _write_csv,
    ".tsv": partial(_write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".json": _write_lewidi,
}
