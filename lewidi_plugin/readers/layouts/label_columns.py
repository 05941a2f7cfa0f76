"""A table with a column for each label, which holds ticks or counts of votes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from lewidi_plugin.data.answers import TABLE_LABEL, Answers
from lewidi_plugin.data.arrays import Ints, Mask
from lewidi_plugin.data.limits import MAX_ANSWERS, check_size
from lewidi_plugin.data.missing_marks import BLANKS, MARKS, doubtful_marks
from lewidi_plugin.data.names import as_number, name_gist
from lewidi_plugin.errors import InputError, Remedy, listing
from lewidi_plugin.readers.source_file import SourceFile
from lewidi_plugin.readers.tables.cells import TICKED, UNTICKED
from lewidi_plugin.readers.tables.columns import ROW, named_columns
from lewidi_plugin.readers.tables.plain_table import (
    plain_table_roles,
    require_beside_label,
    row_answers,
    table_answers,
)
from lewidi_plugin.readers.tables.readings import Readings
from lewidi_plugin.readers.tables.rejected_work import leave_out_rejected_work
from lewidi_plugin.readers.tables.row_items import row_items

_LARGEST_COUNT = 1e9


def recognises(file: SourceFile) -> bool:
    return bool(file.options.columns.ticks or file.options.columns.counts)


def read(file: SourceFile) -> Answers:
    choices = file.options.columns
    labels = named_columns(file.table.columns, choices.ticks or choices.counts, skips_verdicts=True)
    answers = _read_ticks(file, labels) if choices.ticks else _read_counts(file, labels)
    questions = {
        name: replace(one, labels=tuple(labels)) for name, one in answers.questions.items()
    }
    return replace(answers, questions=questions)


def _read_ticks(file: SourceFile, labels: Sequence[str]) -> Answers:
    table, roles = file.table, plain_table_roles(file)
    person, item = roles.get("annotator"), roles.get("item") or roles.get("text")
    if item is None:
        others = Readings(table.drop(columns=list(labels)), roles)
        remedies = [others.naming({"item": own}) for own in others.possible_items(person)]
        each_row = Remedy("each row is an item", ["--column", f"item={ROW}"])
        raise others.refusal("no column is called 'item'", remedies or [each_row])
    cells, is_mark = _without_marks(table[list(labels)])
    is_ticked = np.column_stack([_as_ticks(cells[name]) for name in labels])
    # Where no tick is otherwise left blank, NaN or a dash is such a blank. Elsewhere it hides one.
    if (cells.eq("").to_numpy() | is_ticked).all():
        is_mark &= table[list(labels)].isin(MARKS - BLANKS).to_numpy()
    names = np.array(labels, dtype=object)
    given = pd.Series([frozenset(names[row]) for row in is_ticked], table.index, dtype=object)
    given = given.mask(np.asarray(is_mark.any(axis=1)))
    answers = row_answers(file, roles, item, given, labels)
    return replace(answers, reading=f"{answers.reading}, ticks for the labels {listing(labels)}")


def _read_counts(file: SourceFile, labels: Sequence[str]) -> Answers:
    """Counts do not say who voted, so the votes are nobody's, as a deleted user's are."""
    leave_out_rejected_work(file, labels, item=None, annotator=None)
    table, roles = file.table, plain_table_roles(file)
    cells, is_mark = _without_marks(table[list(labels)])
    counts = np.column_stack([_as_counts(cells[name]) for name in labels])
    check_size(int(counts.sum()), MAX_ANSWERS, "votes")
    items = row_items(file, roles, labels)
    # A mark gets a row without a label, and so is counted as an empty answer.
    cell = np.repeat(np.arange(counts.size), (counts + is_mark).ravel())
    row, label = np.divmod(cell, len(labels))
    rows = items.names.iloc[row].to_frame("item").assign(annotator=None)
    rows[TABLE_LABEL] = pd.Index(list(labels), dtype="str")[label].where(~is_mark[row, label])
    require_beside_label(rows, "item")
    answers = table_answers(file, rows, table.drop(columns=labels), items.names, items.roles)
    reading = f"counts of votes: {items.reading}, labels {listing(labels)}, and no annotators"
    return replace(file.with_own_values(answers, item=items.column), reading=reading)


def _without_marks(table: pd.DataFrame) -> tuple[pd.DataFrame, Mask]:
    """Its cells with a blank for each mark such as NaN or a dash, and where those stood."""
    cells = table.astype("str").apply(lambda column: column.str.strip())
    # Under the label NA, the cell NA is a tick.
    seen = {cell for name in cells for cell in cells[name].unique()}.difference(table.columns)
    is_mark = cells.isin([*(seen & MARKS), *doubtful_marks(seen)])
    return cells.mask(is_mark, ""), is_mark.to_numpy(bool, copy=True)


def _as_ticks(column: "pd.Series[Any]") -> "pd.Series[bool]":
    cells = column.astype("str").map(_plain)
    # A form writes an option's own name where it was ticked. But 0 is no tick, even under "0".
    own_name = {_plain(str(column.name))}.difference(UNTICKED)
    # Others write its number.
    if cells.eq("").any() and len(filled := {*cells.unique()} - {""}) == 1:
        own_name |= filled - UNTICKED
    is_ticked = cells.isin({*TICKED, *own_name})
    _refuse_cells(column[~is_ticked & ~cells.isin({*UNTICKED, ""})], "Write 1 or x for a tick.")
    return is_ticked


def _plain(cell: str) -> str:
    gist = name_gist(cell)
    number = as_number(gist)
    return gist if number is None else f"{number:g}"


def _as_counts(column: "pd.Series[Any]") -> Ints:
    numbers = column.astype("str").map(lambda cell: as_number(name_gist(cell) or "0")).astype(float)
    is_count = numbers.between(0, _LARGEST_COUNT) & numbers.mod(1).eq(0)
    _refuse_cells(column[~is_count], "Write a whole number of votes.")
    return np.asarray(numbers, dtype=int)


def _refuse_cells(wrong: "pd.Series[Any]", advice: str) -> None:
    if len(wrong):
        raise InputError(
            f"row {wrong.index[0]} has {listing(wrong.iloc[:1])} in {wrong.name!r}. {advice}"
        )
