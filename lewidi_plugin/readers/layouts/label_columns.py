"""A table with a column for each label, which holds ticks or counts of votes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.data.arrays import Ints
from lewidi_plugin.data.names import as_number, comparable
from lewidi_plugin.errors import InputError, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import TICKED, UNTICKED
from lewidi_plugin.readers.tables.columns import named_columns
from lewidi_plugin.readers.tables.plain_table import (
    plain_table_roles,
    require_beside_label,
    row_answers,
    table_answers,
)
from lewidi_plugin.readers.tables.row_items import row_items

MAX_COUNTED_VOTES = 20_000_000


def recognises(file: SourceFile) -> bool:
    return bool(file.options.columns.ticks or file.options.columns.counts)


def read(file: SourceFile) -> Answers:
    choices = file.options.columns
    labels = named_columns(file.table.columns, choices.ticks or choices.counts)
    answers = _read_ticks(file, labels) if choices.ticks else _read_counts(file, labels)
    questions = {
        name: replace(one, labels=tuple(labels)) for name, one in answers.questions.items()
    }
    return replace(answers, questions=questions)


def _read_ticks(file: SourceFile, labels: Sequence[str]) -> Answers:
    table, roles = file.table, plain_table_roles(file)
    item = roles.get("item") or roles.get("text") or table.columns[0]
    if item in (*labels, roles.get("annotator")):
        raise InputError("no column is called 'item'. Say which it is with --column item=NAME.")
    is_ticked = np.column_stack([_as_ticks(table[name]) for name in labels])
    names = np.array(labels, dtype=object)
    given = pd.Series([frozenset(names[row]) for row in is_ticked], table.index, dtype=object)
    answers = row_answers(file, roles, item, given, labels)
    return replace(answers, reading=f"{answers.reading}, ticks for the labels {listing(labels)}")


def _read_counts(file: SourceFile, labels: Sequence[str]) -> Answers:
    """Counts do not say who voted, so the votes are nobody's, as a deleted user's are."""
    table, roles = file.table, plain_table_roles(file)
    counts = np.column_stack([_as_counts(table[name]) for name in labels])
    if counts.sum() > MAX_COUNTED_VOTES:
        raise InputError(f"it counts more than {MAX_COUNTED_VOTES:,} votes. Check --counts.")
    items = row_items(file, roles, labels)
    row, label = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(labels))
    rows = items.names.iloc[row].to_frame("item").assign(annotator=None)
    rows[TABLE_LABEL] = pd.Index(list(labels), dtype="str")[label]
    require_beside_label(rows, "item")
    answers = table_answers(file.name, rows, table.drop(columns=labels), items.names, items.roles)
    reading = f"counts of votes: {items.reading}, labels {listing(labels)}, and no annotators"
    return replace(answers, reading=reading)


def _as_ticks(column: "pd.Series[Any]") -> "pd.Series[bool]":
    cells = column.astype("str").map(lambda cell: comparable(cell).removesuffix(".0"))
    # A form writes an option's own name where it was ticked. But 0 is no tick, even under "0".
    own_name = {comparable(str(column.name))}.difference(UNTICKED)
    is_ticked = cells.isin({*TICKED, *own_name})
    _refuse_cells(column[~is_ticked & ~cells.isin({*UNTICKED, ""})], "Write 1 or x for a tick.")
    return is_ticked


def _as_counts(column: "pd.Series[Any]") -> Ints:
    numbers = column.astype("str").map(lambda cell: as_number(cell.strip() or "0")).astype(float)
    is_count = numbers.between(0, MAX_COUNTED_VOTES) & numbers.mod(1).eq(0)
    _refuse_cells(column[~is_count], "Write a whole number of votes.")
    return np.asarray(numbers, dtype=int)


def _refuse_cells(wrong: "pd.Series[Any]", advice: str) -> None:
    if len(wrong):
        raise InputError(
            f"row {wrong.index[0]} has {listing(wrong.iloc[:1])} in {wrong.name!r}. {advice}"
        )
