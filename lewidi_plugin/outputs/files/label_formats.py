"""The label table in each format that `-o` writes."""

import csv
import io
import json
import re
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.label_table import LabelTable
from lewidi_plugin.outputs.files.lewidi_json import OTHER_INFO, lewidi_entry
from lewidi_plugin.outputs.files.span_table import SpanTable

Table = LabelTable | SpanTable

_PARQUET_ROWS_AT_ONCE = 50_000
#: What makes a spreadsheet run a cell as a formula, in full-width characters too.
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_PLAIN_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?")


def check_table_format(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_WRITERS)}.")


def write_labels(path: Path, table: Table) -> None:
    with replacing(path) as file:
        _WRITERS[path.suffix.lower()](file, table)


def write_csv(file: BinaryIO, table: Table, delimiter: str = ",") -> None:
    # Without the byte-order mark, Excel garbles whatever is not ASCII.
    text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
    writer = csv.writer(text, delimiter=delimiter)
    writer.writerow(map(spreadsheet_cell, table.schema.names))
    for block in table.blocks():
        writer.writerows(
            zip(*(column.map(spreadsheet_cell).cells() for column in block.values()), strict=True)
        )
    text.detach()


def spreadsheet_cell(value: object) -> object:
    """A value that a spreadsheet will not run as a formula."""
    if value is None or type(value) in (int, float):
        return value
    text = value if isinstance(value, str) else _json(value)
    if _FORMULA.match(text) and not _PLAIN_NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _write_json_lines(file: BinaryIO, table: Table) -> None:
    file.writelines(f"{_json(row)}\n".encode(errors="replace") for row in table.rows())


def _write_parquet(file: BinaryIO, table: Table) -> None:
    import pyarrow.parquet as pq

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


def _write_lewidi(file: BinaryIO, table: Table) -> None:
    if isinstance(table, SpanTable):
        raise InputError(
            "LeWiDi JSON holds no spans. Give -o a .jsonl, .csv, .tsv or .parquet file."
        )
    if len(table.analyses) > 1 or len(table.schemes) > 1:
        raise InputError("LeWiDi JSON holds one label an item. Choose one --control and --scheme.")
    [analysis] = table.analyses
    extra = [*OTHER_INFO, *table.optional_columns, *table.kept_columns]
    document = {
        row["item"]: lewidi_entry(analysis, item, row, extra)
        for item, row in zip(table.items_of(analysis), table.rows(), strict=True)
    }
    file.write(json.dumps(document, ensure_ascii=False, indent=1).encode(errors="replace"))


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


_WRITERS: dict[str, Callable[[BinaryIO, Table], None]] = {
    ".csv": write_csv,
    ".tsv": partial(write_csv, delimiter="\t"),
    ".jsonl": _write_json_lines,
    ".parquet": _write_parquet,
    ".json": _write_lewidi,
}
