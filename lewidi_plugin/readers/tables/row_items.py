"""What the items are called, in a table with one row for each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from lewidi_plugin.errors import AmbiguousError, InputError, Remedy, counted, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import as_names, row_numbers, without_marks
from lewidi_plugin.readers.tables.columns import ROW, column_key
from lewidi_plugin.readers.tables.readings import MAX_REPEATED, UNNAMED

_SUMMARY_WORDS = ("total", "grandtotal", "sum", "mean", "average")


@dataclass(frozen=True)
class RowItems:
    #: Each row's item.
    names: "pd.Series[str]"
    #: None if the items are the rows' numbers.
    column: str | None
    #: The table's roles, less the item's if its column turned out to name none.
    roles: Mapping[str, str]
    reading: str


def row_items(
    file: SourceFile, roles: Mapping[str, str], answer_columns: Sequence[str]
) -> RowItems:
    """From the item's column or the first one, unless that is an id of something larger."""
    table = file.table
    refuse_totals(table)
    without_item = {role: name for role, name in roles.items() if role != "item"}
    by_row_number = RowItems(row_numbers(table), None, without_item, "items by row number")
    column = roles.get("item", table.columns[0])
    if column in answer_columns:
        return by_row_number
    names = as_names(table[column])
    by_column = RowItems(names, column, roles, f"item {column!r}")
    is_repeated = names.duplicated(keep=False) & without_marks(names).ne("")
    reading = file.options.reading
    if "item" in reading.columns or reading.unnamed_votes or not is_repeated.any():
        return by_column

    repeated = table[is_repeated].astype("str")
    answers_twice = repeated[list(answer_columns)].ne("").groupby(names).sum().gt(1).any(axis=None)
    texts_differ = "text" in roles and repeated.groupby(names)[roles["text"]].nunique().max() > 1
    if not answers_twice and not texts_differ:
        # An item's answers are spread over several rows.
        return by_column
    again = names[is_repeated & names.duplicated()]
    are_few = len(again) < len(table) * MAX_REPEATED
    if are_few and file.options.settings.repeats:
        return by_column
    alike = repeated.drop(columns=list(answer_columns)).duplicated().sum()
    if alike * 2 < len(again) and (texts_differ or not are_few):
        # As a document's id does, beside each of its sentences.
        values = f"{counted(names.nunique(), 'value')} in {counted(len(table), 'row')}"
        return replace(by_row_number, reading=f"each row an item, as {column!r} has {values}")
    remedies = [Remedy("each row is an item", ["--column", f"item={ROW}"])]
    if are_few:
        remedies.insert(0, Remedy("the later row counts", ["--repeats", "last"]))
    else:
        remedies.append(Remedy("each cell is another person's vote", [UNNAMED]))
    raise AmbiguousError(
        f"row {again.index[0]} repeats the item {listing(again.iloc[:1])}.", remedies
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
