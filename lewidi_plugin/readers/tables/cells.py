"""A table's column of text as names, answers or seconds."""

from typing import Any

import pandas as pd

from lewidi_plugin.data.limits import MAX_ANSWERS, check_size
from lewidi_plugin.data.missing_marks import MARKS, doubtful_marks
from lewidi_plugin.data.names import cell_name
from lewidi_plugin.data.typed_answers import answers_or_structures, without_structures
from lewidi_plugin.errors import InputError, listing

#: How people mark a box, as `comparable` spells it.
TICKED = frozenset({"1", "x", "y", "yes", "true", "✓", "✔", "checked"})
UNTICKED = frozenset({"0", "n", "no", "false", "unchecked"})

_BLANKS_AMONG_NUMBERS = ("NA", "N/A", "n/a", "na", "NULL", "null", "-", "?")
_WIDE_DIGITS = "".join(chr(0xFF10 + digit) for digit in range(10))


def row_numbers(table: pd.DataFrame) -> "pd.Series[str]":
    return pd.Series(range(1, len(table) + 1), table.index).astype("str")


def filled_cells(table: pd.DataFrame) -> pd.DataFrame:
    """The `column` and the `answer` of each cell that is not blank, indexed by its row."""
    given = {name: column[column.ne("")] for name, column in table.items()}
    check_size(sum(map(len, given.values())), MAX_ANSWERS, "votes")
    cells: pd.DataFrame = pd.concat(given.values()).to_frame("answer")
    cells["column"] = table.columns.repeat(list(map(len, given.values())))
    return cells.assign(answer=without_structures(answers_or_structures(cells["answer"]))).dropna()


def without_marks(column: "pd.Series[Any]") -> "pd.Series[Any]":
    """With a blank in place of each mark such as NaN."""
    return column.mask(column.isin(MARKS), "")


def as_names(column: "pd.Series[Any]") -> "pd.Series[str]":
    """Whole numbers that all end in ".0" have been through a column of floats, and lose it. Among
    whole numbers, NA or a dash becomes the mark NaN."""
    if column.dtype == object:
        column = column.map(lambda cell: cell_name(tuple(cell)) if isinstance(cell, list) else cell)
    names = column.astype("str").str.strip()
    if names.str.contains(f"[{_WIDE_DIGITS}]").any():
        names = names.str.translate(str.maketrans(_WIDE_DIGITS, "0123456789"))
    if (is_blank := names.isin(_BLANKS_AMONG_NUMBERS)).any():
        others = without_marks(names[~is_blank])
        if others.ne("").any() and others.str.fullmatch(r"(\d+(\.0)?)?").all():
            names = names.mask(is_blank, "NaN")
    if names.str.endswith(".0").any() and without_marks(names).str.fullmatch(r"(\d+\.0)?").all():
        return names.str.removesuffix(".0")
    return names


def as_seconds(column: "pd.Series[str]") -> "pd.Series[float]":
    seconds = pd.to_numeric(column.where(column.ne("")).str.replace(",", "."), errors="coerce")
    unread = column[seconds.isna() & ~column.str.fullmatch(r"|nan|none", case=False)]
    if len(unread := unread[~unread.isin([*MARKS, *doubtful_marks(set(unread))])]):
        raise InputError(
            f"lead_time in row {unread.index[0]} is {listing(unread[:1])}. Give it in seconds."
        )
    return seconds
