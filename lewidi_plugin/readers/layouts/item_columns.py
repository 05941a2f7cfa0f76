"""A survey: one row for each annotator, and one column for each item."""

from dataclasses import replace

import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.data.missing_marks import MARKS
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import NO_ROWS, SourceFile
from lewidi_plugin.readers.tables.cells import as_names, filled_cells, row_numbers
from lewidi_plugin.readers.tables.columns import named_columns
from lewidi_plugin.readers.tables.plain_table import (
    plain_table_roles,
    require_beside_label,
    table_answers,
)
from lewidi_plugin.readers.tables.rejected_work import leave_out_rejected_work
from lewidi_plugin.readers.tables.row_items import refuse_totals


def recognises(file: SourceFile) -> bool:
    return bool(file.options.columns.items)


def read(file: SourceFile) -> Answers:
    items = named_columns(file.table.columns, file.options.columns.items)
    leave_out_rejected_work(file, items, item=None, annotator=None)
    table = file.table
    if table.empty:
        raise InputError(NO_ROWS)
    refuse_totals(table)
    _refuse_further_headers(table[items])
    column = plain_table_roles(file).get("annotator") or _unique_column(table.drop(columns=items))
    people = as_names(table[column]) if column else row_numbers(table)

    cells = filled_cells(table[items])
    rows = pd.DataFrame(
        {"item": cells["column"], "annotator": people[cells.index], TABLE_LABEL: cells["answer"]}
    )
    require_beside_label(rows, "annotator")
    names = pd.Series(items, dtype="str")
    answers = table_answers(file, rows, pd.DataFrame(index=names.index), names, roles={})
    who = f"annotator {column!r}" if column else "annotators by row number"
    answers = file.with_own_values(answers, item=None, label=items, annotator=column)
    return replace(answers, reading=f"a row for each annotator: {who}, items {listing(items)}")


def _unique_column(others: pd.DataFrame) -> str | None:
    for column in others.columns:
        names = as_names(others[column])
        names = names[~names.isin(MARKS)]
        if len(names) * 2 > len(others) and names.is_unique:
            return column
    return None


def _refuse_further_headers(cells: pd.DataFrame) -> None:
    """Survey tools put each question's wording and id under the header, where nobody answered."""
    text = cells.astype("str")
    if len(text) < 3:
        return
    first, others = text.iloc[0], text.iloc[1:]
    is_own_wording = first.str.contains(r"\w \w+ \w") & ~first.isin(others.to_numpy().ravel())
    if is_own_wording.all():
        raise InputError(
            f"row {text.index[0]} seems to hold the questions, and no answers. Remove the rows "
            "between the header and the answers, or leave them out with --where."
        )
