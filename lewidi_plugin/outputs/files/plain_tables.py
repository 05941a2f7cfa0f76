"""Writes a table of the user's own columns, in the format that its file's ending names."""

import csv
import io
import json
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from lewidi_plugin.errors import InputError
from lewidi_plugin.outputs.files.atomic import replacing
from lewidi_plugin.outputs.files.label_formats import spreadsheet_cell

_SUFFIXES = (".csv", ".tsv", ".jsonl", ".parquet")


def check_table_ending(path: Path) -> None:
    if path.suffix.lower() not in _SUFFIXES:
        raise InputError(f"Give -o a file that ends in one of {', '.join(_SUFFIXES)}.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    with replacing(path) as file:
        write_as(table, file, path.suffix.lower())


def write_as(table: pd.DataFrame, file: BinaryIO, suffix: str) -> None:
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        pq.write_table(pa.table({name: _of_one_type(table[name]) for name in table.columns}), file)
        return
    # Cell by cell, as pandas would make floats of large whole numbers.
    rows = ([_plain(cell) for cell in row] for row in table.astype(object).to_numpy())
    text = io.StringIO()
    if suffix == ".jsonl":
        records = (dict(zip(table.columns, row, strict=True)) for row in rows)
        text.writelines(json.dumps(one, ensure_ascii=False, default=str) + "\n" for one in records)
    else:
        text.write("\ufeff")
        writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t")
        writer.writerows(map(spreadsheet_cell, row) for row in chain([list(table.columns)], rows))
    file.write(text.getvalue().encode(errors="replace"))


def _plain(cell: Any) -> Any:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, list | dict):
        return cell
    return None if pd.isna(cell) else cell if isinstance(cell, int | float) else str(cell)


def _of_one_type(column: "pd.Series[Any]") -> pa.Array:
    """JSON can mix types in a field, and Parquet cannot."""
    with suppress(pa.ArrowException, OverflowError):
        if (values := pa.array(column, from_pandas=True)).type != pa.struct([]):
            return values
    return pa.array(column.map(json.dumps, na_action="ignore"), from_pandas=True)
