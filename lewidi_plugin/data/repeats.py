"""Which of one person's answers to one item is the latest."""

import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd

from lewidi_plugin.data.arrays import MISSING, Floats, Ints, Mask
from lewidi_plugin.errors import Caution, InputError, counted, listing


def in_order(
    frame: pd.DataFrame, rows: Ints, item: Ints, annotator: Ints
) -> tuple[Ints, Mask, bool]:
    """Rows by item, annotator and time, whether each repeats the row before it, and whether row
    order had to stand in for time."""
    key = item[rows].astype(np.int64) * (int(annotator.max(initial=0)) + 2) + annotator[rows] + 1
    order = np.argsort(key, kind="stable")
    rows, key = rows[order], key[order]
    again = (np.diff(key, prepend=-1) == 0) & (annotator[rows] != MISSING)
    by_row_order = False
    if (several := np.flatnonzero(again | np.roll(again, -1))).size:
        latest_last, by_row_order = _chronological(frame.iloc[rows[several]], key[several])
        rows[several] = rows[several][latest_last]
    return rows, again, by_row_order


def about_repeats(repeats: int, answers: int, by_row_order: bool) -> Iterator[Caution]:
    found = f"Found {counted(repeats, 'repeated answer')} by one person to one item."
    choose = "Choose with --repeats last or --repeats all."
    if by_row_order:
        doubt = "With no updated_at to go by, the last row counts."
        yield Caution("repeats", f"{found} {doubt} {choose}")
    elif repeats >= 10 and repeats * 3 > answers:
        doubt = "If they answer different questions, split the table."
        yield Caution("many_repeats", f"{found} {doubt} {choose}")


def _chronological(rows: pd.DataFrame, person_item: Ints) -> tuple[Ints, bool]:
    """Positions that sort rows by `person_item`, then by time, annotation id and row order, and
    whether row order had to decide."""
    ids: Floats = np.zeros(len(rows))
    if "annotation_id" in rows:
        ids = _sortable(pd.to_numeric(rows["annotation_id"], errors="coerce"))
    readings = _times(rows["updated_at"]) if "updated_at" in rows else [np.zeros(len(rows))]
    orders = [np.lexsort((ids, times, person_item)) for times in readings]
    if (unsure := orders[0] != orders[-1]).any():
        raise InputError(
            f"The dates {listing(rows['updated_at'].iloc[orders[0][unsure]], 2)} in updated_at "
            "could have the day or the month first, which decides whose answer is the latest. "
            "Write them as 2026-01-31 14:00."
        )
    keys = np.column_stack([person_item, readings[0], ids])[orders[0]]
    return orders[0], bool((keys[1:] == keys[:-1]).all(axis=1).any())


def _times(column: "pd.Series[str]") -> list[Floats]:
    """Every way to read the column as times: 01/02/2026 has two."""
    text = column.astype("str").fillna("").str.strip()
    given = text != ""
    numbers = pd.to_numeric(text.where(given).str.replace(",", "."), errors="coerce")
    if numbers[given].notna().all():
        return [_sortable(numbers)]
    year_first = text.str.match(r"\d{4}\D")
    leading = text.str.extract(r"^(\d{1,2})[./-](\d{1,2})[./-]").astype(float)
    possible = [day_first for day_first in (False, True) if not (leading[+day_first] > 12).any()]
    readings = []
    for day_first in possible or [False]:
        times = _parse(text.where(year_first), False).fillna(
            _parse(text.where(given & ~year_first), day_first)
        )
        if (unread := given & times.isna()).any():
            raise InputError(
                f"{listing(text[unread], 1)} in updated_at is not a time. "
                "Write it as 2026-01-31 14:00."
            )
        readings.append(_sortable(times.rank(method="dense")))
    return readings


def _parse(text: "pd.Series[str]", day_first: bool) -> "pd.Series[pd.Timestamp]":
    with warnings.catch_warnings(action="ignore"):
        times = pd.to_datetime(text, format="mixed", dayfirst=day_first, utc=True, errors="coerce")
    return times.dt.as_unit("us")


def _sortable(numbers: "pd.Series[float]") -> Floats:
    return numbers.astype(float).fillna(-np.inf).to_numpy()
