"""JSON, JSON Lines and Parquet: formats that hold typed records."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from lewidi_plugin.data.limits import MAX_NESTING, check_nesting, too_deep
from lewidi_plugin.data.names import as_name
from lewidi_plugin.data.texts import encodable
from lewidi_plugin.errors import InputError, first_line

MAX_PARQUET_CELLS = 500_000_000

#: One value as UTF-8 JSON.
JsonText = bytes | msgspec.Raw

_RECORDS_AT_ONCE = 100_000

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


def records_table(records: Iterable[Any]) -> pd.DataFrame:
    records = iter(records)
    parts = []
    first_number = 1
    while part := list(islice(records, _RECORDS_AT_ONCE)):
        for position, record in enumerate(part, start=first_number):
            if not isinstance(record, dict):
                raise InputError(f"record {position} is no JSON object. Correct it.")
        numbers = pd.RangeIndex(first_number, first_number + len(part))
        parts.append(_as_text(pd.DataFrame(part, numbers, dtype=object)))
        first_number += len(part)
    if not parts:
        return pd.DataFrame(columns=["item", "annotator", "label"], dtype="str")
    return pd.concat(parts).fillna("")


def read_arrow(path: Path) -> pa.Table:
    import pyarrow.parquet as pq

    with path.open("rb") as file, _as_parquet():
        parquet = pq.ParquetFile(file)
        if parquet.metadata.num_rows * parquet.metadata.num_columns > MAX_PARQUET_CELLS:
            raise InputError(f"it has more than {MAX_PARQUET_CELLS:,} cells. Split it.")
        table = parquet.read()
        table.validate(full=True)
        return table


@contextmanager
def _as_parquet() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (pa.ArrowException, LookupError, TypeError, ValueError) as error:
        raise InputError(f"it is no readable Parquet file ({first_line(error)}).") from None


def read_parquet(path: Path) -> pd.DataFrame:
    with _as_parquet():
        table = read_arrow(path).to_pandas(integer_object_nulls=True)
    # pandas keeps a named index, such as a wide table's items, apart from the columns.
    table = table.reset_index(drop=not any(table.index.names), allow_duplicates=True)
    table = table.loc[:, ~table.columns.duplicated()].rename(columns=str)
    return _as_text(table.set_axis(pd.RangeIndex(1, len(table) + 1)))


def _as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Every cell as a string, "" if missing. Lists and objects stay as they are."""
    return pd.DataFrame({name: _column_as_text(table[name]) for name in table}, table.index)


def _column_as_text(values: "pd.Series[Any]") -> "pd.Series[Any]":
    if pd.api.types.is_integer_dtype(values) or values.dtype == "str":
        return values.astype("str").fillna("")
    cells = values.astype(object).map(_cell_as_text, na_action="ignore")
    return cells.astype(object).fillna("").infer_objects()


def _cell_as_text(value: object) -> object:
    if isinstance(value, np.ndarray):
        return value.tolist()
    if isinstance(value, list | dict):
        return value
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return as_name(value)
