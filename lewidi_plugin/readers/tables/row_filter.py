"""`--where`: reads only some rows of a table."""

import re
from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from lewidi_plugin.data.names import comparable
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.tables.columns import named_columns

_CONDITION = re.compile(r"(?P<column>.+?)(?P<not>!?)=(?P<value>.*)", re.DOTALL)


def rows_where(table: pd.DataFrame, conditions: Sequence[str]) -> pd.DataFrame:
    """Each is COLUMN=VALUE or COLUMN!=VALUE. Several with = for one column allow any of them."""
    values: dict[tuple[str, bool], set[str]] = defaultdict(set)
    for condition in conditions:
        parts = _CONDITION.fullmatch(condition)
        if parts is None:
            raise InputError("write --where as COLUMN=VALUE or COLUMN!=VALUE.")
        column, *_ = named_columns(table.columns, [parts["column"].strip()])
        values[column, bool(parts["not"])].add(comparable(parts["value"]))

    for (column, is_negated), named in values.items():
        cells = table[column].astype("str")
        matches = cells.isin([cell for cell in cells.unique() if comparable(cell) in named])
        if not is_negated and not matches.any():
            raise InputError(
                f"no row has {listing(sorted(named))} in {column!r}, which holds "
                f"{listing(cells.unique())}. Correct --where."
            )
        table = table[~matches if is_negated else matches]
    return table
