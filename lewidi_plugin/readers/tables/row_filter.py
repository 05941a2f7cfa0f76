"""`--where`: reads only some rows of a table."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import pandas as pd

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.columns import named_columns

_CONDITION = re.compile(r"(?P<column>.+?)(?P<not>!?)=(?P<value>.*)", re.DOTALL)
ANY_VALUE = "*"


def rows_where(table: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Each is COLUMN=VALUE or COLUMN!=VALUE. Several with = for one column allow any of them."""
    for (column, is_negated), named in _values(table.columns, conditions).items():
        cells = table[column].astype("str")
        if ANY_VALUE in named and not is_negated and not cells.eq(ANY_VALUE).any():
            continue
        matches = cells.isin([cell for cell in cells.unique() if comparable(cell) in named])
        if not is_negated and not matches.any():
            raise InputError(
                f"no row has {listing(sorted(named))} in {column!r}, which holds "
                f"{listing(cells.unique())}. Correct --where."
            )
        table = table[~matches if is_negated else matches]
    return table


def columns_asked_for(columns: Iterable[str], conditions: Sequence[str]) -> set[str]:
    """Those for which the user has named the values that count."""
    return {column for column, is_negated in _values(columns, conditions) if not is_negated}


def _values(columns: Iterable[str], conditions: Sequence[str]) -> dict[tuple[str, bool], set[str]]:
    """By column, and by whether they are to be left out."""
    values: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for condition in conditions:
        parts = _CONDITION.fullmatch(condition)
        if parts is None:
            raise InputError("write --where as COLUMN=VALUE or COLUMN!=VALUE.")
        column, *_ = named_columns(columns, [parts["column"].strip()])
        values[column, bool(parts["not"])].add(comparable(parts["value"]))
    return values
