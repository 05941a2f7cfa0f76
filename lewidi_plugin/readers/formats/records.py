"""JSON, JSON Lines and Parquet: formats that hold typed records."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.limits import (
    MAX_FILE_BYTES,
    MAX_NESTING,
    MAX_TABLE_CELLS,
    check_nesting,
    check_size,
    check_table_size,
    too_deep,
)
from lewidi_plugin.data.names import as_name, cell_name
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, first_line, listing
from lewidi_plugin.readers.tables.columns import ColumnChoices

#: One value as UTF-8 JSON.
JsonText = bytes | msgspec.Raw

_RECORDS_AT_ONCE = 20_000
_PARQUET_ROWS_AT_ONCE = 10_000

# Fractions stay as they are written, so that the label 1.0 is not the label 1.
_DECODER = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None)
# An escaped surrogate without its partner.
_HALF_AN_EMOJI = re.compile(r"\\ud(?:[89ab]..(?!\\ud[c-f])|(?<!\\ud[89ab]..\\ud)[c-f])", re.I)


def decode_json(text: str, where: str = "it") -> Any:
    try:
        document = _DECODER.decode(text)
        if _HALF_AN_EMOJI.search(text):
            whole = encodable(json.dumps(document, ensure_ascii=False))
            document = _DECODER.decode(whole)
    except ValueError as error:
        raise InputError(f"{where} is not valid JSON ({first_line(error)}). Correct it.") from None
    except RecursionError:
        raise too_deep(where) from None
    # Each level takes two brackets, so a shorter text cannot be too deep.
    if len(text) > 2 * MAX_NESTING:
        check_nesting(document, where)
    return document


def list_entries(document: bytes) -> Sequence[JsonText] | None:
    """The entries of a JSON list, each still as its text. None if the document is no list."""
    try:
        return msgspec.json.decode(document, type=list[msgspec.Raw])
    except msgspec.ValidationError:
        return None
    except (msgspec.DecodeError, RecursionError):
        # Python writes NaN, and a cut tweet can end in half an emoji. Neither is strict JSON.
        decoded = decode_json(document.decode())
        return list(map(msgspec.json.encode, decoded)) if isinstance(decoded, list) else None


def json_lines(path: Path, encoding: str) -> Iterator[tuple[int, str]]:
    """The lines that are not empty, with their numbers."""
    with path.open(encoding=encoding) as file:
        yield from ((number, line) for number, line in enumerate(file, start=1) if line.strip())


def records_table(records: Iterable[Any], columns: ColumnChoices) -> pd.DataFrame:
    records = iter(records)
    parts = []
    first_number = 1
    names: dict[str, object] = {}
    while part := list(islice(records, _RECORDS_AT_ONCE)):
        for position, record in enumerate(part, start=first_number):
            if not isinstance(record, dict):
                raise InputError(f"record {position} is no JSON object. Correct it.")
            names.update(record)
        columns.refuse_long_guess(list(names))
        check_table_size(first_number + len(part) - 1, len(names))
        numbers = pd.RangeIndex(first_number, first_number + len(part))
        parts.append(as_text(pd.DataFrame(part, numbers, dtype=object)))
        first_number += len(part)
    if not parts:
        return pd.DataFrame(columns=["item", "annotator", "label"], dtype="str")
    return pd.concat(parts).fillna("")


def read_arrow(path: Path, *, is_ours: bool = True) -> pa.Table:
    """A file that lewidi has exported holds many more values than the votes that it came from."""
    import pyarrow.parquet as pq

    with path.open("rb") as file, _as_parquet():
        parquet = pq.ParquetFile(file)
        check_table_size(parquet.metadata.num_rows, 1 if is_ours else len(parquet.schema_arrow))
        table = parquet.read() if is_ours else _within_limits(parquet)
        table.validate(full=True)
        return table


def _within_limits(parquet: Any) -> pa.Table:
    groups = [parquet.metadata.row_group(place) for place in range(parquet.num_row_groups)]
    # Each entry of a list counts as a cell.
    cells = sum(
        group.column(place).num_values for group in groups for place in range(group.num_columns)
    )
    check_size(cells, MAX_TABLE_CELLS, "cells")
    # A text that many rows share is stored once, so the size shows only on reading.
    batches, size = [], 0
    for batch in parquet.iter_batches(_PARQUET_ROWS_AT_ONCE, use_threads=False):
        batches.append(batch)
        for column in batch.columns:
            size += (
                column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
            ).nbytes
        check_size(size, MAX_FILE_BYTES, "bytes of contents")
    return pa.Table.from_batches(batches, parquet.schema_arrow)


@contextmanager
def _as_parquet() -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except (pa.ArrowException, LookupError, TypeError, ValueError) as error:
        raise InputError(f"it is no readable Parquet file ({first_line(error)}).") from None


def read_parquet(path: Path) -> pd.DataFrame:
    with _as_parquet():
        return with_index_as_columns(
            read_arrow(path, is_ours=False).to_pandas(integer_object_nulls=True)
        )


def with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """pandas keeps an index, such as a wide table's items, apart from the columns."""
    named = [name for name in frame.index.names if name is not None and name not in frame]
    table = frame.reset_index(named) if named else frame
    if not any(frame.index.names) and not pd.api.types.is_integer_dtype(frame.index):
        table = frame.set_axis(frame.index.to_flat_index()).reset_index(allow_duplicates=True)
    names = [
        ".".join(filter(None, map(as_name, one))) if isinstance(one, tuple) else as_name(one)
        for one in table.columns
    ]
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"it has the column {listing(twice)} twice. Rename one.")
    return table.set_axis(names, axis=1).set_axis(pd.RangeIndex(1, len(table) + 1))


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as a string, "" if missing. Lists and objects stay as they are."""
    return pd.DataFrame({name: _column_as_text(table[name]) for name in table}, table.index)


def _column_as_text(values: "pd.Series[Any]") -> "pd.Series[Any]":
    if values.dtype.kind in "iu" or values.dtype == "str":
        return values.astype("str").fillna("")
    if values.dtype != object:
        codes, distinct = pd.factorize(values)
        if len(distinct) * 2 < len(values):
            texts = pd.Index([*map(_cell_as_text, distinct.astype(object)), ""], dtype="str")
            return pd.Series(texts[codes], values.index)
    cells = values.astype(object).map(_cell_as_text, na_action="ignore")
    return cells.astype(object).fillna("").infer_objects()


def _cell_as_text(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple | set | frozenset | dict):
        return value if isinstance(value, dict) else list(value)
    return cell_name(value)


def records_in(document: Any, path: str | None) -> list[Any]:
    """From a JSON object that wraps them, keys them by their ids, or lists each column."""
    for step in path.split(".") if path else ():
        if not isinstance(document, dict) or step not in document:
            raise InputError(f"it has no field {listing([step])}. Correct --records.")
        document = document[step]
    if isinstance(document, list):
        return document
    fields = document.items() if isinstance(document, dict) else ()
    if not (inner := {name: own for name, own in fields if isinstance(own, list | dict) and own}):
        raise InputError("give a Label Studio export, records or LeWiDi JSON.")
    is_all_inner = len(inner) == len(document) > 1
    if is_all_inner and len(ColumnChoices().roles(document)) > 1:
        by_row = {name: pd.Series(own, dtype=object) for name, own in document.items()}
        return pd.DataFrame(by_row).to_dict("records")
    holders = [name for name, own in inner.items() if _holds_records(own)]
    # There are more records than fields in one, and fewer splits than records in one.
    are_records = not holders or len(inner) > max(map(len, inner.values()))
    if is_all_inner and are_records and all(isinstance(own, dict) for own in inner.values()):
        return [{"item": key} | own for key, own in document.items()]
    paths = [f"{path}.{name}" if path else name for name in holders]
    if len(holders) > 1:
        remedies = [Remedy(f"{one!r} has the votes", ["--records", one]) for one in paths]
        raise AmbiguousError(f"each of {listing(holders)} holds records.", remedies)
    return records_in(document[holders[0]], None) if holders else [document]


def _holds_records(value: list[Any] | dict[str, Any]) -> bool:
    entries = value if isinstance(value, list) else value.values()
    return all(isinstance(entry, dict) for entry in entries)
