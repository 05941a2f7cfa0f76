"""What the items are called, in a table with one row for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, row_numbers, without_marks
from lewidi_plugin.readers.tables.columns import column_key

_SUMMARY_WORDS = ("total", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class RowItems:
    #: Each row's item.
    names: "pd.Series[str]"
    #: None if the items are the rows' numbers.
    column: str | None
    #: The table's roles, less the item's if its column turned out to name none.
    roles: Mapping[str, str]

    @property
    def reading(self) -> str:
        return f"item {self.column!r}" if self.column else "items by row number"


def row_items(
    file: SourceFile, roles: Mapping[str, str], answer_columns: Sequence[str]
) -> RowItems:
    """From the item's column or the first one, unless that is an id of something larger."""
    table = file.table
    refuse_totals(table)
    without_item = {role: name for role, name in roles.items() if role != "item"}
    by_row_number = RowItems(row_numbers(table), None, without_item)
    column = roles.get("item", table.columns[0])
    if column in answer_columns:
        return by_row_number
    names = as_names(table[column])
    by_column = RowItems(names, column, roles)
    is_repeated = names.duplicated(keep=False) & without_marks(names).ne("")
    is_settled = "item" in file.options.columns.named or file.options.settings.repeats
    if is_settled or not is_repeated.any():
        return by_column

    repeated = table[is_repeated].astype("str")
    is_filled = repeated[list(answer_columns)].ne("")
    answers_twice = is_filled.groupby(names).sum().gt(1).any(axis=None)
    descriptions = repeated.drop(columns=list(answer_columns))
    texts_differ = (
        "text" in roles and descriptions.groupby(names)[roles["text"]].nunique().max() > 1
    )
    if not answers_twice and not texts_differ:
        # An item's answers are spread over several rows.
        return by_column
    if not descriptions.duplicated().any():
        # As a document's id does, beside each of its sentences.
        return by_row_number
    again = names[is_repeated & names.duplicated()]
    raise AmbiguousError(
        f"row {again.index[0]} repeats the item {listing(again.iloc[:1])}.",
        [Remedy("the later row counts", ["--repeats", "last"])],
    )


def refuse_totals(table: pd.DataFrame) -> None:
    if not len(table):
        return
    first_cell = table.iloc[-1, 0]
    # A word such as "average" can also be a label, and then it stands in other cells too.
    if column_key(str(first_cell)).rstrip(":") in _SUMMARY_WORDS and not table.iloc[:-1].isin(
        [first_cell]
    ).any(axis=None):
        raise InputError(f"row {table.index[-1]} sums up the others. Remove it.")
