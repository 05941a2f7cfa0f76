"""A wide table: one row for each item, and one column for each annotator."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.errors import Caution, InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.annotator_columns import find_annotators, refuse_layout
from lewidi_plugin.readers.tables.cells import as_answers, as_names
from lewidi_plugin.readers.tables.columns import column_key
from lewidi_plugin.readers.tables.plain_table import (
    no_rows,
    plain_table_roles,
    require_beside_label,
    table_answers,
)

_SUMMARY_WORDS = ("total", "grandtotal", "sum", "mean", "average")


def recognises(file: SourceFile) -> bool:
    """It comes last, and says why if the table is not wide either."""
    return True


def read(file: SourceFile) -> Answers:
    table = file.table
    roles = plain_table_roles(file)
    if len(table) and column_key(str(table.iloc[-1, 0])).rstrip(":") in _SUMMARY_WORDS:
        raise InputError(f"row {table.index[-1]} sums up the others, and is no item. Remove it.")
    people = _named_columns(table, file.options.columns.annotators)
    is_guess = not people and len(table) > 0
    if is_guess:
        people = find_annotators(table, roles, file.options.data_fields)

    item_column = roles.get("item")
    if item_column is None and len(table.columns) and table.columns[0] not in people:
        item_column = table.columns[0]
    if item_column:
        items = as_names(table[item_column])
    else:
        items = pd.Series(range(1, len(table) + 1), table.index).astype("str")

    cautions = []
    if is_guess:
        if len(again := items[items.duplicated() & items.ne("")]):
            refuse_layout(table, f"row {again.index[0]} repeats the item {listing(again[:1])}")
        cautions.append(_about_the_guess(file, roles, people, item_column))
    rows = _vote_rows(table, items, people)
    require_beside_label(rows, "item")
    return table_answers(file.name, rows, table.drop(columns=people), items, roles, cautions)


def _named_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    by_key = {column_key(column): column for column in table.columns}
    if absent := [name for name in names if column_key(name) not in by_key]:
        raise InputError(f"it has no column {listing(absent)}. It has {listing(table.columns)}.")
    return [by_key[column_key(name)] for name in names]


def _about_the_guess(
    file: SourceFile, roles: Mapping[str, str], people: Sequence[str], item_column: str | None
) -> Caution:
    message = f"{file.name}: read {listing(people, 20)} as annotators"
    if item_column and "item" not in roles:
        message += f", {item_column!r} as the item"
    if data := [
        name for name in file.table if name not in (*people, item_column, roles.get("text"))
    ]:
        message += f", and {listing(data)} as data"
    return Caution("wide_table", f"{message}. To change that, use --annotators.")


def _vote_rows(table: pd.DataFrame, items: "pd.Series[str]", people: Sequence[str]) -> pd.DataFrame:
    given = _without_float_columns({name: as_answers(table[name]) for name in people})
    parts = []
    for name in people:
        own = pd.DataFrame({"item": items, "annotator": name, TABLE_LABEL: given[name]})
        # A blank cell says that the person was not asked, not that they gave an empty answer.
        parts.append(own.dropna(subset=TABLE_LABEL))
    return pd.concat(parts or [no_rows()])


def _without_float_columns(given: dict[str, "pd.Series[Any]"]) -> dict[str, "pd.Series[Any]"]:
    """pandas writes 1.0 for 1 throughout a column with a gap, and only there."""
    text = {name: column.dropna().astype("str") for name, column in given.items()}
    if not any(column.str.fullmatch(r"-?\d+").any() for column in text.values()):
        return given
    mended = dict(given)
    for name, column in given.items():
        if column.hasnans and text[name].str.fullmatch(r"-?\d+\.0").all():
            mended[name] = column.astype("str").str.removesuffix(".0")
    return mended
